"""A patched model gives its original's results, in every way of calling it."""

import copy
import io

import pytest
import torch

transformers = pytest.importorskip("transformers")

import warpwright.nn  # noqa: E402
from tiny_models import FAMILIES, assert_as_close, assert_matches, distance, patched, results, tiny, tokens  # noqa: E402
from warpwright.runtime import Function, backends  # noqa: E402
from warpwright.runtime.dispatch import INVARIANT  # noqa: E402

every_family = pytest.mark.parametrize("family", list(FAMILIES))
both_kinds = pytest.mark.parametrize("family", ["llama", "gpt2"])


def padding(side):
    mask = (torch.arange(12) < torch.tensor([[12], [7], [9]])).long()
    return mask if side == "right" else mask.flip(1)


@every_family
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_the_logits_and_every_gradient_match(family, dtype, device):
    model = tiny(family, dtype).to(device)
    twin, report = patched(model)
    assert_matches(model, twin, input_ids=tokens())
    assert report.left == {}
    assert len(report.replaced) >= 14


@both_kinds
@pytest.mark.parametrize("side", [None, "left"])
def test_they_match_with_every_kernel_in_the_emulator(only_with_all, family, side, monkeypatch):
    monkeypatch.setattr(backends, "resolve_name", lambda *_: "emulator")
    model = tiny(family, torch.bfloat16, num_hidden_layers=1)
    assert_matches(model, patched(model)[0], input_ids=tokens(), attention_mask=side and padding(side))


@every_family
@pytest.mark.parametrize("inputs", ["left", "right", "packed", "cached"])
def test_padding_packing_and_a_cache_are_served(family, inputs):
    model = tiny(family)
    twin, report = patched(model)
    given = {"packed": {"position_ids": torch.tensor([[*range(3), *range(9)]])}, "cached": {"use_cache": True}}
    assert_matches(model, twin, input_ids=tokens(), **given.get(inputs) or {"attention_mask": padding(inputs)})
    assert bool(report.left) == (family == "gemma2" and inputs not in given)  # its additive mask has empty rows


@every_family
@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_generate_gives_the_same_scores(family, cache):
    model = tiny(family).eval()
    twin, report = patched(model)
    settings = {"max_new_tokens": 4, "use_cache": True, "cache_implementation": cache, "pad_token_id": 0}
    settings |= {"output_logits": True, "return_dict_in_generate": True}
    settings["prefix_allowed_tokens_fn"] = lambda row, text: [row + len(text)]  # rounding cannot turn a near tie
    for mask in (torch.ones(3, 12), padding("left")):
        got, want = (each.generate(tokens(), attention_mask=mask, **settings) for each in (twin, model))
        assert len(got.logits) == 4
        assert distance(torch.stack(got.logits), torch.stack(want.logits)) < 5e-3
    assert family == "gemma2" or report.left == {}


@both_kinds
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_runs_each_layer_again_and_changes_nothing(family, reentrant):
    twin, _ = patched(tiny(family))
    usual, calls = results(twin, input_ids=tokens(), attention_mask=padding("right")), []
    twin.gradient_checkpointing_enable({"use_reentrant": reentrant})
    found = results(twin, input_ids=tokens(), attention_mask=padding("right"))
    assert all(distance(found[name], want) <= 5e-3 * reentrant for name, want in usual.items())
    next(each for name, each in twin.named_modules() if name.endswith("mlp")).register_forward_pre_hook(
        lambda *_: calls.append(1)
    )
    twin(tokens(), labels=tokens()).loss.backward()
    assert len(calls) == 2


@every_family
def test_autocast_keeps_the_weights_and_the_residuals_in_float32(family, device):
    model = tiny(family, torch.float32).to(device)
    twin, report = patched(model)
    assert "without autocast" in str(report)
    with torch.autocast(device, torch.float16):
        found, usual = (results(each, input_ids=tokens()) for each in (twin, model))
    assert_as_close(found, usual, results(model, input_ids=tokens()))
    assert report.left == {}


@both_kinds
def test_accumulated_gradients_are_those_of_the_whole_batch(family):
    twin, _ = patched(tiny(family, torch.float32))
    labels = tokens().masked_fill(padding("right") == 0, -100)
    twin(tokens(), labels=labels).loss.backward()
    whole = [each.grad for each in twin.parameters()]
    twin.zero_grad()
    for part in (slice(0, 1), slice(1, 3)):
        twin(tokens()[part], labels=labels[part], num_items_in_batch=(labels[:, 1:] >= 0).sum()).loss.backward()
    torch.testing.assert_close([each.grad for each in twin.parameters()], whole)


@both_kinds
def test_checkpoints_are_unchanged_and_tied_weights_stay_tied(family, tmp_path):
    model = tiny(family)
    before = dict(model.named_parameters())
    warpwright.nn.patch(model)
    assert all(each is before[name] for name, each in model.named_parameters())
    assert model.lm_head.weight is model.get_input_embeddings().weight
    model.save_pretrained(tmp_path)
    loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    assert loaded.config.architectures == [type(model).__name__]
    torch.testing.assert_close(loaded.state_dict(), tiny(family).state_dict(), rtol=0, atol=0)


def test_a_copy_stays_patched_and_a_pickle_loads_as_the_original():
    model = tiny("llama")
    twin, _ = patched(model)
    copied, stream = copy.deepcopy(twin), io.BytesIO()
    torch.save(twin, stream)
    twin.model.norm.weight.data.zero_()
    assert copied(tokens(), labels=tokens()).logits is None
    assert distance(copied(tokens()).logits, model(tokens()).logits) < 5e-3
    loaded = torch.load(io.BytesIO(stream.getvalue()), weights_only=False)
    assert torch.equal(loaded(tokens(), labels=tokens()).logits, model(tokens()).logits)


def test_logits_are_dropped_only_in_training_and_the_report_says_so():
    twin, report = patched(tiny("llama"))
    assert twin(tokens(), labels=tokens()).logits is None
    assert "returns no logits" in str(report)
    assert twin.eval()(tokens(), labels=tokens()).logits.shape == (3, 12, 101)
    report = warpwright.nn.patch(twin.train(), keep_logits=True)
    assert twin(tokens(), labels=tokens()).logits.shape == (3, 12, 101)
    assert (report.notes, report.left) == ([], {})


@both_kinds
def test_hidden_states_and_hooks_see_what_they_did(family):
    def seen_by(model):
        seen = []
        for name, module in model.named_modules():
            if name.endswith(("0.mlp", "0.attn", "0.self_attn", "1.mlp.c_fc", "1.mlp.up_proj", "ln_2", "_layernorm")):
                module.register_forward_hook(lambda _, __, y: seen.append(y[0] if isinstance(y, tuple) else y))
        return [*model(tokens(), labels=tokens(), output_hidden_states=True).hidden_states, *seen]

    model = tiny(family)
    pairs = list(zip(seen_by(patched(model)[0]), seen_by(model), strict=True))
    assert len(pairs) >= 8
    assert all(distance(*pair) < 5e-3 for pair in pairs)


@pytest.mark.parametrize(
    ("family", "settings", "inputs", "words"),
    [
        ("llama", {"attention_dropout": 0.5}, {}, "attention dropout"),
        ("gpt2", {"attn_pdrop": 0.5, "resid_pdrop": 0.5}, {}, "attention dropout"),
        ("llama", {"hidden_act": "relu"}, {}, "its activation is ReLU"),
        ("llama", {"mlp_bias": True}, {}, "biases"),
        ("llama", {"dtype": torch.float32}, {}, "bfloat16 or float16"),
        ("llama", {"dtype": torch.float64}, {}, "torch.float64"),
        ("llama", {}, {"attention_mask": torch.arange(12).expand(3, 12) != 4}, "gaps"),
        ("llama", {}, {"attention_mask": torch.rand(3, 1, 12, 12).half()}, "has no key|bias"),
        ("llama", {}, {"is_causal": False}, "not causal"),
        ("llama", {}, {"return_dict": False}, "tuple"),
        ("gpt2", {"add_cross_attention": True}, {"encoder_hidden_states": torch.ones(3, 2, 32).half()}, "cross"),
        ("llama", {"attn_implementation": "eager"}, {"output_attentions": True}, "attention weights"),
        ("gpt2", {"attn_implementation": "eager"}, {"output_attentions": True}, "attention weights"),
    ],
)
def test_what_is_not_served_is_left_and_named(family, settings, inputs, words):
    model = tiny(family, **settings)
    twin, report = patched(model)
    got, want = (torch.manual_seed(0) and each(tokens(), labels=tokens(), **inputs) for each in (twin, model))
    assert distance(got[0], want[0]) < 1e-3
    assert any(each in str(report) for each in words.split("|"))
    if "output_attentions" in inputs:
        assert distance(torch.stack(got.attentions), torch.stack(want.attentions)) < 5e-3


def test_a_loss_of_the_users_own_is_called():
    twin, report = patched(tiny("llama"))
    twin.loss_function = lambda logits, **_: logits.sum()
    assert twin(tokens(), labels=tokens()).loss == twin(tokens()).logits.sum()
    assert report.left == {"": ["it has a loss function of its own"]}


@pytest.mark.parametrize("patch_first", [False, True])
def test_peft_layers_are_left_and_named(patch_first):
    peft = pytest.importorskip("peft")

    def adapted(model):
        torch.manual_seed(0)
        return peft.get_peft_model(
            model, peft.LoraConfig(target_modules=["q_proj", "up_proj"], init_lora_weights=False)
        )

    if patch_first:
        twin, report = patched(tiny("llama"))
        twin = adapted(twin)
    else:
        twin, report = patched(adapted(tiny("llama")))
    assert_matches(adapted(tiny("llama")), twin, input_ids=tokens())
    assert [name.rpartition(".")[2] for name in report.left] == ["self_attn", "mlp"] * 2
    assert "peft.tuners.lora.layer.Linear" in str(report)


def test_trainer_takes_the_same_steps(tmp_path):
    pytest.importorskip("accelerate")

    def losses(model):
        settings = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2, "max_steps": 3, "bf16": True}
        settings |= {"logging_steps": 1, "learning_rate": 3e-3, "use_cpu": True, "save_strategy": "no"}
        data = [{"input_ids": each, "labels": each.masked_fill(each < 30, -100), "unused": 0} for each in tokens(4)]
        trainer = transformers.Trainer(model, transformers.TrainingArguments(tmp_path, **settings), train_dataset=data)
        trainer.train()
        return [each["loss"] for each in trainer.state.log_history[:3]]

    model = tiny("llama", torch.float32)
    twin, report = patched(model)
    assert "without autocast" in str(report)
    found = losses(twin)
    assert found == pytest.approx(losses(model), rel=1e-2)
    assert (found[2] < found[0], report.left) == (True, {})


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
@every_family
def test_it_compiles_whole(family, backend, request):
    if (family, backend) != ("llama", "aot_eager"):
        request.getfixturevalue("only_with_all")
    twin, _ = patched(tiny(family, torch.bfloat16, num_hidden_layers=1))
    torch.compiler.reset()
    losses = [
        each(input_ids=tokens(), labels=tokens()).loss
        for each in (torch.compile(twin, fullgraph=True, backend=backend), twin)
    ]
    found, wanted = ([each, *torch.autograd.grad(each, list(twin.parameters()))] for each in losses)
    assert all(distance(*pair) < 2e-2 for pair in zip(found, wanted, strict=True))


@both_kinds
@pytest.mark.parametrize("case", ["checkpointing", "autocast", "padding", "packing", "lengths", "invariant"])
def test_it_compiles_with(only_with_all, family, case):
    model = tiny(family, torch.float32 if case == "autocast" else torch.float16)
    twin, _ = patched(model, batch_invariant=case == "invariant")
    if case == "checkpointing":
        twin.gradient_checkpointing_enable({"use_reentrant": False})
    given = {"padding": {"attention_mask": padding("left")}, "packing": {"position_ids": torch.arange(12)[None] % 5}}
    torch.compiler.reset()
    twin.compile(fullgraph=True, backend="aot_eager")
    for length in (9, 10, 12) if case == "lengths" else (12,):
        with torch.autocast("cpu", torch.float16, enabled=case == "autocast"):
            found, usual = (results(each, input_ids=tokens(3, length), **given.get(case, {})) for each in (twin, model))
        exact = results(copy.deepcopy(model).float(), input_ids=tokens(3, length), **given.get(case, {}))
        assert_as_close(found, usual, exact)


def test_a_batch_invariant_model_asks_that_of_every_kernel_and_warns_of_the_rest(monkeypatch):
    asked, run = [], Function.run
    monkeypatch.setattr(Function, "run", lambda self, call: asked.append(call.variant) or run(self, call))
    for family in FAMILIES:
        twin, _ = patched(tiny(family), batch_invariant=True)
        twin(tokens(), labels=tokens())
        with torch.no_grad():
            twin(tokens())
    assert set(asked) == {INVARIANT}
    with pytest.warns(UserWarning, match="may not be batch-invariant, because its mask has gaps"):
        twin(tokens(), attention_mask=torch.arange(12).expand(3, 12) != 4)


def test_other_models_are_refused():
    with pytest.raises(ValueError, match="Linear holds no model that can be patched: Llama"):
        warpwright.nn.patch(torch.nn.Linear(2, 2))
    with pytest.raises(TypeError, match="model is a str"):
        warpwright.nn.patch("gpt2")
