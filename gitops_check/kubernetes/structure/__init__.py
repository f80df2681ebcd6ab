"""Holds a value to a schema: its types, its fields, the schema's constraints, and a CRD's defaults and CEL rules."""
