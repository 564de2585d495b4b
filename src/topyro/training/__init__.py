"""How a model is trained, whichever method fits it, and which documents it has seen."""
