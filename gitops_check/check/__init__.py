"""The engine's flow: expand, render, evaluate, finish. The front ends enter it through checker.py."""
