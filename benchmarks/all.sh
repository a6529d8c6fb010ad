#!/usr/bin/env bash
# All that site/results holds. Run it from the repository's root, on a Hopper GPU, with PyTorch, transformers and
# liger-kernel.
# Checks and races that are on record and unchanged are skipped, so it can be stopped and run again.
set -euo pipefail

warpwright verify
benchmarks/automatic.sh --resume
warpwright bench

# The ladders, of the specs that list variants. matmul_bf16 has many fixed tiles, of which a lesson compares two.
warpwright bench --resume --variant all $(basename -s .yaml $(grep -l '^variants:' specs/*/*.yaml) | grep -vx matmul_bf16)
warpwright bench --resume causal_attention --variant auto_mma --shape 4x32x8x4096x4096x128
warpwright bench --resume causal_attention_backward --variant auto_mma --shape 4x32x8x4096x4096x128
warpwright bench --resume matmul_bf16 --variant wgmma --variant few_rows --shape 16x4096x4096

# Problems beyond each spec's shapes, first type and first layout.
warpwright bench --resume softmax layernorm rmsnorm gelu --dtype f32 --shape 8192x8192
warpwright bench --resume adamw argmax dropout_add_layernorm log_softmax rmsnorm_fp8 --shape 16x4096 --shape 512x768
warpwright bench --resume sgemv gemv_bf16 --layout col --variant all
warpwright bench --resume conv2d --dtype f32 --layout nchw
warpwright bench --resume {softmax,rmsnorm,layernorm}_backward --shape 16384x4096 --shape 65536x768 --shape 8192x16384
warpwright bench --resume {,causal_,softcap_,window_,document_}attention_backward alibi_attention_backward{,_frozen}
benchmarks/slower.sh --resume

warpwright profile sgemm hgemm --shape 4096x4096x4096
python3 benchmarks/split_accuracy.py
python3 benchmarks/attention_checks.py
python3 benchmarks/host_time.py
python3 benchmarks/gradients.py
python3 benchmarks/experts.py
python3 benchmarks/models.py
python3 benchmarks/loss_curves.py
python3 benchmarks/batch_invariance.py
