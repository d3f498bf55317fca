"""The public sets of recorded answers: who made them, where they are, and what their sources cost."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from alp_gym.datasets import origins


@dataclass(frozen=True)
class PublicSet:
    credit: str
    files: tuple[str, ...]
    """Each is a GitHub repository, a commit and a path."""
    build: Callable[..., origins.Tables]
    """From the files to the tables of items and answers."""
    checksum: str
    """Of those tables."""
    prices: Mapping[str, float]
    budget: float

    @property
    def sources(self) -> list[dict[str, Any]]:
        return [
            {"source": name, "price": price, "trusted": name == origins.EXPERT}
            for name, price in self.prices.items()
        ]


_HEADLINES = "tudou0002/llm-rl/d27e8d3cdbb9dd5d1d45ac5ac231e1883f1b3d93/data/HEADLINES"
_BABE = "Media-Bias-Group/Neural-Media-Bias-Detection-Using-Distant-Supervision-With-BABE"
_ANNOMATIC = "Media-Bias-Group/llm-annotations-annomatic/d6298d3d4e706005a56ab313dff401a9fd9f4aa1"
_APPENDICITIS = "bwallace/crowd-sourced-ebm/297806d9f7db602b1f0c1f046d61a46293a42b53"
_MUSIC = "shahanaibrahimosu/end-to-end-crowdsourcing/7653680c475ba8faa5d4a7b104b42a2a5204cef9/data/Music"

PUBLIC_SETS = {
    "headlines": PublicSet(
        "Chen, Zaharia and Zou 2024 (FrugalGPT), with answers collected by github.com/tudou0002",
        tuple(f"{_HEADLINES}/Queried_HEADLINES_all_models_clean_{part}.csv" for part in ("train", "test")),
        origins.headlines,
        "975596a0390f487d24d3d44584fd3484958132ecc0ffe64ff91acfe47d5a12ef",
        {
            "llama-3-8B": 0.000004051,
            "gemini-1.5-flash-002": 0.00000575,
            "Phi-3-mini-4k-instruct": 0.000009966,
            "Phi-3.5-mini-instruct": 0.000009966,
            "gpt-4o-mini": 0.0000115,
            "Phi-3-small-8k-instruct": 0.0000115,
            "Phi-3-medium-4k-instruct": 0.00001303,
            "mixtral-8x7B": 0.00001768,
            "llama-3-70B": 0.00002583,
            "gemini-1.0-pro": 0.00003783,
            "gemini-1.5-pro-002": 0.0002648,
            "gpt-4o": 0.0003783,
            "expert": 0.1,
        },
        budget=100,
    ),
    "babe": PublicSet(
        'Spinde et al. 2021, with answers from "The Promises and Pitfalls of LLM Annotations" (NAACL 2025)',
        (
            f"{_BABE}/fb79f646dcabf1746f5ebedc06ed8dd61ba78188/data/final_labels_SG2.csv",
            f"{_ANNOMATIC}/benchmark/zero-shot/all_runs_with_errors.csv",
        ),
        origins.babe,
        "e8bbec31513a6616047c63549183a1d241968d7045bd38ee0a05130b0f2f0d1b",
        {
            "flan_t5_base": 0.000004,
            "flan_t5_large": 0.000008,
            "flan_t5_xl": 0.000008,
            "falcon_7b": 0.000016,
            "llama_7b": 0.000016,
            "mistral_7b": 0.000016,
            "openchat": 0.000016,
            "zephyr": 0.000016,
            "llama_13b": 0.000024,
            "mixtral_8x7b": 0.000048,
            "flan_ul2": 0.000064,
            "gpt_3_5": 0.00008,
            "gpt_4": 0.0008,
            "expert": 0.25,
        },
        budget=150,
    ),
    "appendicitis": PublicSet(
        "Mortensen, Adam, Trikalinos, Kraska and Wallace 2017",
        (f"{_APPENDICITIS}/Data/appendicitis.csv", f"{_APPENDICITIS}/Results/Appendicitis.csv"),
        origins.appendicitis,
        "f7d88901e5dd353416c6e0ca1aa8cf1c8cca9f280aa8949c685b93921b8d7168",
        {"mturk": 0.055, "expert": 1.0},
        budget=200,
    ),
    "music": PublicSet(
        "Rodrigues, Pereira and Ribeiro 2013",
        (f"{_MUSIC}/music_genre_gold.csv", f"{_MUSIC}/mturk_answers.csv"),
        origins.music,
        "9d127691b4211f0c6b99551a04c81e80cb4a258c721edfab25cfa715070e0c1e",
        {"mturk": 0.05, "expert": 0.5},
        budget=100,
    ),
}
