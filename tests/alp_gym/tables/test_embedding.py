import shutil

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from alp_gym import InputError
from alp_gym.tables import embedding, items_from_frame
from alp_gym.tables.features import items_like

TEXTS = ["This is an example sentence", "Each sentence is converted", "", "so long " * 5000]


@pytest.fixture(scope="module")
def model_folder():
    pytest.importorskip("onnxruntime", reason="needs the embed extra")
    hub = pytest.importorskip("huggingface_hub.constants")
    with pytest.MonkeyPatch.context() as patch:
        # The hub's client overflows on a timeout of more than 24 days, which a machine may set to mean none.
        patch.setattr(hub, "HF_HUB_ETAG_TIMEOUT", min(hub.HF_HUB_ETAG_TIMEOUT, 2_000_000))
        try:
            yield embedding._download(*embedding.DEFAULT_MODEL.split("@"))
        except InputError as error:
            pytest.skip(f"the model cannot be had: {error}")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ALP_GYM_CACHE", str(tmp_path / "cache"))


def embedded(texts, embed=True):
    return items_from_frame(pd.DataFrame({"note": texts}), kinds={"note": "text"}, embed=embed)


def test_vectors_stand_beside_the_words_and_match_the_models_own(model_folder):
    items = embedded(TEXTS)
    assert [(c.name, c.kind, c.width) for c in items.columns] == [
        ("note", "text", 0),
        ("note (embedded)", "vector", 384),
    ]
    assert np.linalg.norm(items.values, axis=1) == pytest.approx(1, abs=1e-5)
    # From PyTorch's all-MiniLM-L6-v2 with mean pooling. The ONNX file is quantized.
    thousandths = [68, 63, 49, 79, 37, 3, 39, -7, 59, 32, 60, -53, 41, -26, 30, 1]
    assert np.corrcoef(items.values[0, :16], thousandths)[0, 1] > 0.9


def test_a_text_gets_the_same_vector_alone_and_from_any_cache(model_folder, tmp_path, monkeypatch):
    items = embedded(TEXTS)
    (tmp_path / "cache" / "embeddings.sqlite").write_bytes(b"damaged" * 100)
    assert items_like(pd.DataFrame({"Note": TEXTS[1:2]}), items.columns).digest() == items.take([1]).digest()
    monkeypatch.setenv("ALP_GYM_CACHE", str(tmp_path / "other"))
    embedded(TEXTS[::-1])
    monkeypatch.delattr(embedding, "_load")
    assert embedded(TEXTS).digest() == items.digest()


def test_a_folder_serves_as_long_as_it_is_unchanged(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "my@model", ignore=shutil.ignore_patterns("model.onnx"))
    items = embedded(TEXTS[:2], folder)
    assert items.digest() == embedded(TEXTS[:2]).digest()
    (folder / "onnx" / "model_quantized.onnx").write_bytes(b"other weights")
    with pytest.raises(InputError, match="has changed"):
        items_like(pd.DataFrame({"note": ["a new text"]}), items.columns)
    with pytest.raises(InputError, match="cannot load the model"):
        embedded(TEXTS[:2], folder)


def test_embeddings_carry_labels_to_words_that_were_never_labeled(model_folder):
    animals = "dog cat horse cow sheep goat pig lion tiger bear wolf fox deer rabbit mouse zebra camel otter"
    cities = (
        "Paris Rome Oslo Berlin Madrid Vienna Lisbon Dublin Athens Prague Warsaw Tokyo Cairo Lima Seoul Bern"
    )
    texts = [f"{word} today" for word in f"{animals} {cities}".split()]
    settings = {"dataset": (texts, np.arange(34) >= 18), "gold_labels": 20, "warm_start": 0, "batch_size": 1}
    aucs = [
        gym.make("alp_gym:LabelMarket-v0", embed=embed, **settings).reset(seed=0)[1]["auc"]
        for embed in (False, True)
    ]
    assert aucs[0] < 0.6 < 0.9 < aucs[1]


def test_what_cannot_be_embedded_is_named(tmp_path):
    with pytest.raises(InputError, match="no text to embed among 'x'"):
        items_from_frame(pd.DataFrame({"x": [0.5]}), embed=True)
    with pytest.raises(InputError, match=r"needs tokenizer\.json"):
        embedded(TEXTS, tmp_path)
    with pytest.raises(InputError, match="embed must be True"):
        embedded(TEXTS, 3)
