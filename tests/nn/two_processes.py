"""Checks that need two processes. It forks after its imports, and prints the name of each check that both passed."""

import copy
import datetime
import sys

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

from tiny_models import distance, patched, tiny, tokens
from warpwright import nn

MODELS = {family: tiny(family) for family in ("llama", "gpt2")}


def whole(tensor):
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def assert_gradients(model, wrapped, batch, parameters):
    """Those of the original on the whole batch, twice over, since the engines keep state between steps."""
    model = copy.deepcopy(model).float()
    (256 * model(tokens(4), labels=tokens(4)).loss).backward()
    for step in (1, 2):
        (256 * wrapped(batch, labels=batch).loss).backward()
        for got, (name, want) in zip(parameters(), model.named_parameters(), strict=True):
            assert distance(whole(got.grad), step * want.grad) < 1e-2, name


def ddp(mesh):
    for model in MODELS.values():
        twin, report = patched(model)
        assert_gradients(
            model, torch.nn.parallel.DistributedDataParallel(twin), tokens(4)[dist.get_rank() :: 2], twin.parameters
        )
        assert report.left == {}


def fsdp2(mesh):
    """One model is patched before it is sharded, and the other after."""
    for family, model in MODELS.items():
        twin = copy.deepcopy(model)
        report = nn.patch(twin) if family == "llama" else None
        for module in [*(twin.model.layers if family == "llama" else twin.transformer.h), twin]:
            fully_shard(module, mesh=mesh)
        report = report or nn.patch(twin)
        assert_gradients(model, twin, tokens(4)[dist.get_rank() :: 2], twin.parameters)
        assert report.left == {}, report


def tensor_parallel_model(mesh):
    twin, report = patched(MODELS["llama"])
    plan = {f"self_attn.{name}_proj": ColwiseParallel() for name in "qkv"}
    plan |= {"mlp.gate_proj": ColwiseParallel(), "mlp.up_proj": ColwiseParallel()}
    plan |= {"self_attn.o_proj": RowwiseParallel(), "mlp.down_proj": RowwiseParallel()}
    for layer in twin.model.layers:
        parallelize_module(layer, mesh, plan)
    assert_gradients(MODELS["llama"], twin, tokens(4), twin.parameters)
    assert len(report.left) == 4


def assert_as_local(mesh, layer, *arguments):
    """Each argument is a tensor, and the axis along which it is sharded or None."""
    plain = [each.clone().requires_grad_(each.is_floating_point()) for each, _ in arguments]
    spread = [
        distribute_tensor(each, mesh, [Replicate() if axis is None else Shard(axis)]).requires_grad_(like.requires_grad)
        for (each, axis), like in zip(arguments, plain, strict=True)
    ]
    got, want = layer(*spread), layer(*plain)
    assert isinstance(got, DTensor)
    weights = torch.rand_like(want) + 0.5
    for result in (got.full_tensor(), want):
        (result * weights).sum().backward()
    assert distance(got.full_tensor(), want) < 3e-3
    assert all(distance(whole(a.grad), b.grad) < 3e-3 for a, b in zip(spread, plain, strict=True) if b.requires_grad)


def dtensor_layers(mesh):
    torch.manual_seed(0)
    x, gate, up, down, q, k = (
        torch.randn(shape).half() / 2
        for shape in [(2, 5, 16), (24, 16), (24, 16), (16, 24), (2, 5, 4, 8), (2, 5, 2, 8)]
    )
    assert_as_local(mesh, nn.rms_norm, (x, 1), (gate[0], None))
    assert_as_local(mesh, nn.layer_norm, (x, 2), (gate[0], 0), (gate[1], None))
    assert_as_local(mesh, nn.linear, (x, None), (gate, 0), (down[0], 0))
    assert_as_local(mesh, nn.linear, (x, 2), (gate, 1), (down[0], None))
    assert_as_local(mesh, nn.gated_mlp, (x, 1), (gate, 0), (up, 0), (down, 1))
    assert_as_local(mesh, nn.gelu_mlp, (x, None), (up, 0), (down[0], 0), (down, 1), (gate[0], None))
    assert_as_local(mesh, nn.attention, (q, 2), (k, 2), (k.flip(1), 2))
    assert_as_local(mesh, nn.attention, (q, 2), (k[:, :, :1], None), (k[:, :, 1:], None))
    assert_as_local(mesh, lambda q: nn.rotate(q, *nn.RotaryEmbedding(8)(torch.arange(5)[None])), (q, 2))

    def attention(x, *weights):
        named = {f"{name}_proj.weight": each for name, each in zip("qkvo", weights, strict=True)}
        angles = nn.RotaryEmbedding(4)(torch.arange(5)[None])
        return torch.func.functional_call(nn.Attention(16, 4, 2), named, (x, angles))

    assert_as_local(mesh, attention, (x, None), (gate[:16], 0), (up[:8], 0), (up[8:16], 0), (gate[8:], 1))


def dtensor_loss(mesh):
    torch.manual_seed(0)
    x, weight, bias, target = torch.randn(2, 5, 16), torch.randn(37, 16), torch.randn(37), torch.randint(37, (2, 5))
    target[0, 1] = -100
    for rows, classes, reduction in [(None, 0, "mean"), (1, None, "mean"), (0, 0, "none")]:

        def loss(*arguments, reduction=reduction):
            return nn.linear_cross_entropy(*arguments, reduction=reduction, label_smoothing=0.1, softcap=5.0)

        assert_as_local(mesh, loss, (x, rows), (weight, classes), (target, rows), (bias, classes))


def run(rank, folder):
    timeout = datetime.timedelta(seconds=60)
    dist.init_process_group("gloo", f"file://{folder}/meeting", timeout, world_size=2, rank=rank)
    mesh = init_device_mesh("cpu", (2,))
    for check in (ddp, fsdp2, tensor_parallel_model, dtensor_layers, dtensor_loss):
        check(mesh)
        dist.barrier()
        if rank == 0:
            print(check.__name__, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.start_processes(run, (sys.argv[1],), nprocs=2, start_method="fork")
