# The least that OPA can do as a webhook.
package system

main := {
	"apiVersion": input.apiVersion,
	"kind": input.kind,
	"response": {"uid": input.request.uid, "allowed": true},
}
