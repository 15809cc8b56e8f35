"""The paper's own pipeline, run in ORCA. Experimental: it has met only recorded outputs."""
