"""Config management plugins as Argo CD reads them: their definitions, their sidecars and their shell commands."""
