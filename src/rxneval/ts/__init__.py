"""TSBench: the reaction sets, the episode and the players."""
