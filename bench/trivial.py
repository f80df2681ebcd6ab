"""The least that a Flask webhook can do."""

from flask import Flask, request

app = Flask(__name__)


@app.post("/")
def admit():
    review = request.get_json()
    response = {"uid": review["request"]["uid"], "allowed": True}
    return {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}
