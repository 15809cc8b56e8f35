"""rxneval's tools for agents in other harnesses, over the Model Context Protocol."""
