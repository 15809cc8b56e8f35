#!/bin/sh
# Serve a Hugging Face model's folder with llama.cpp, in 8 bits. On a processor, that is several
# times faster than `transformers serve`. It needs llama.cpp's two programs on the PATH.
#
#     python examples/train_with_trl.py --server "sh examples/serve_with_llama_cpp.sh {model} {port}"
set -e
convert_hf_to_gguf.py "$1" --outtype q8_0 --outfile "$1/model.gguf"
exec llama-server --model "$1/model.gguf" --host 127.0.0.1 --port "$2" --ctx-size 8192 --parallel 1 \
    --flash-attn off --spec-type ngram-simple
