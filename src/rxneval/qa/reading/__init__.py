"""Reading with tools: what `--tools` offers a model, and the dialogue in which it uses them."""
