"""Puts the layers into the models of transformers. Each module keeps its class, and gets a `forward` of its own."""
