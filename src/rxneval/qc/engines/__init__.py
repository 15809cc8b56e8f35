"""The engines, which calculate energies and gradients."""

from rxneval.qc.engines.choice import DEFAULT_ENGINE, Engine, EngineChoice, choose_engine

__all__ = ["DEFAULT_ENGINE", "Engine", "EngineChoice", "choose_engine"]
