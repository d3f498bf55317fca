import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alp_gym import InputError
from alp_gym.buyer.terms import Source
from alp_gym.datasets.sources import read_source_rows, read_sources

ROWS = [
    {"source": "rule", "price": 0},
    {"source": "small-llm", "price": 0.0000001},
    {"source": "crowd", "price": 0.02, "max_answers": 5, "fee": 0.2, "min_fee": 0.01},
    {"source": "Dr Lee", "price": 0.5, "trusted": True, "fee": 0.2, "min_fee": 0.01},
]
EXPECTED = (
    Source("rule", 0),
    Source("small-llm", 100),
    Source("crowd", 20_000_000, max_answers=5, fee_nanos=10_000_000),
    Source("Dr Lee", 500_000_000, trusted=True, fee_nanos=100_000_000),
)


def test_dicts_a_frame_and_files_give_the_same_sources(tmp_path):
    frame = pd.DataFrame(ROWS)
    frame.to_csv(tmp_path / "plain.csv", index=False)
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    (tmp_path / "typed.csv").write_text(
        "Our prices;;;;;;\n\nSource;Price;Max answers;Trusted;Fee;Min fee;Notes\nrule;0;;no;;;ours\n"
        "small-llm;$0,0000001;;;;;\n crowd ;0,02;5;;20%;0,01;\nDr Lee;0,500;;Yes;20 %;0,01;\n"
    )
    for table in (ROWS, frame, frame.set_index("source"), *tmp_path.iterdir()):
        assert read_sources(table) == EXPECTED


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 10**13), min_size=1, max_size=100))
def test_prices_are_exact(nanos):
    sources = read_sources([{"source": n, "price": price / 1e9} for n, price in enumerate(nanos)])
    assert [source.price_nanos for source in sources] == nanos


def test_extra_columns_pass_through():
    rows = [{"source": "a", "price": 1, "function": len}, {"source": "b", "Base URL": "here"}]
    first, second = read_source_rows(rows, ("function", "base_url"), needs_price=False)
    assert first.stated == rows[0]
    assert (second.source, second.stated) == (Source("b", 0), {"source": "b", "base_url": "here"})


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"price": -0.5}, "row 2, column 'price': '-0.5' is neither 0 nor an amount"),
        ({"price": 1e-10}, "'1e-10' is neither 0 nor"),
        ({"price": None}, "row 2, column 'price': an empty cell"),
        ({"price": True}, "'True' is not a number"),
        ({"source": "A"}, "row 2, column 'source': 'A' is the name of an earlier source"),
        ({"source": " "}, "row 2, column 'source'"),
        ({"max_answers": 2.5}, "'2.5' is not a whole number from 1 to 99"),
        ({"max_answers": 0}, "'0' is not a whole number"),
        ({"trusted": "maybe"}, "'maybe' is neither true nor false"),
        ({"fee": 20}, "'20' is not a share of the price"),
        ({"min_fee": -1}, "column 'min_fee': '-1'"),
        ({"colour": "red"}, "'colour' is none of source, price"),
    ],
)
def test_a_bad_source_is_named(second, message):
    with pytest.raises(InputError, match=message):
        read_sources([{"source": "a", "price": 1}, {"source": "b", "price": 1} | second])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([], "1 to 100 sources, not 0"),
        ([{"source": n, "price": 1} for n in range(101)], "not 101"),
        ({"crowd": 0.05}, "a file, a DataFrame or a list of dicts"),
        (pd.DataFrame({"source": ["a"], "cost": [1]}), "no column 'price'"),
        (pd.DataFrame({"source": ["a"], "price": [1], "trustd": [True]}), "'trustd' is none of"),
    ],
)
def test_a_bad_table_is_named(table, message):
    with pytest.raises(InputError, match=message):
        read_sources(table)
