"""The evaluation command: its scoring, its split, and a run without public data."""

import json

import numpy as np
import pyarrow as pa
import pytest
from evaluate import main
from evaluation.baselines import compute_baseline_scores, compute_personalized_pagerank
from evaluation.cases import Split, combine_splits, get_index_split, split_names
from evaluation.inputs import CaseInput
from evaluation.scoring import compute_f1, count_top_k_hits, get_network_mask, score_suspects
from evaluation.sets import captures, company
from evaluation.table import CaseResult, format_table

import botsieve as bs

TUNING, HELD_OUT = Split.TUNING, Split.HELD_OUT


def build_flow_graph(*rows):
    sources, targets, states = zip(*rows, strict=True)
    columns = {"id.orig_h": sources, "id.resp_h": targets, "conn_state": states}
    constants = {"ts": 1.7e9, "id.orig_p": 50_000, "id.resp_p": 443, "proto": "tcp"}
    return bs.as_graph(pa.table(columns | {k: [v] * len(rows) for k, v in constants.items()}))


def get_baseline_scores(case_input, labels):
    indices = [case_input.graph.labels.tolist().index(label) for label in labels]
    return {name: x[indices].tolist() for name, x in compute_baseline_scores(case_input).items()}


def parse_table(text):
    lines = [line[1:-1] for line in text.splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_f1_is_the_harmonic_mean_of_precision_and_recall():
    assert compute_f1("abx", "abcde") == pytest.approx(2 / (3 / 2 + 5 / 2))
    assert compute_f1("", "ab") == compute_f1("", "") == 0


@pytest.mark.parametrize(
    ("scores", "k", "expected"),
    [
        ([9, 8, 1, 0], 2, 2),
        ([9, 1, 8, 0], 2, 1),
        ([9, 5, 5, 5], 2, 1 + 1 / 3),
        ([0, 0, 0, 0], 2, 1),
        ([np.nan, 1, 2, 3], 3, 1),
        ([0, 1, 2, 3], 10, 2),
    ],
)
def test_top_k_hits_break_ties_at_random(scores, k, expected):
    is_bot = np.array([True, True, False, False])
    assert count_top_k_hits(np.array(scores, float), is_bot, k) == pytest.approx(expected)


def test_suspects_are_classified_by_their_labels():
    case_input = CaseInput(None, bots=["a", "b"], benign=["c", "d", "t"], tolerated=["t"])
    score = score_suspects(["t", "a", "c", "u"], case_input)
    assert (score.named_bot_count, score.bot_count, score.f1) == (1, 2, None)
    assert (score.named_benign, score.named_unlabelled) == (["c"], ["u"])
    assert score.named_tolerated == ["t"]


def test_other_hosts_are_benign_in_a_fully_labelled_case():
    score = score_suspects(["t", "a", "u"], CaseInput(None, bots=["a", "b"], tolerated=["t"]))
    assert (score.named_benign, score.named_unlabelled, score.f1) == (["u"], [], 0.5)


def test_network_mask_skips_other_labels():
    labels = ["10.0.0.1", "11.0.0.1", "::1", "00:15:17:2c:e5:2d"]
    assert get_network_mask(labels, "10.0.0.0/8").tolist() == [True, False, False, False]


def test_flow_baselines():
    first, second, popular, rare, dead = (f"10.0.0.{index}" for index in range(1, 6))
    graph = build_flow_graph(
        *[(first, popular, "SF")] * 5,
        *[(first, rare, "SF")] * 3,
        (first, dead, "S0"),
        (second, popular, "SF"),
    )
    case_input = CaseInput(graph, baseline=build_flow_graph((first, popular, "SF")))
    assert get_baseline_scores(case_input, [first, second, popular]) == {
        "targets": [3, 1, 0],
        "unanswered": [1, 0, 0],
        "rare-target flows": [3, 0, 0],
        "new targets": [2, 1, 0],
    }


def test_structure_baselines():
    triangle = [(0, 1), (1, 2), (2, 0)]
    case_input = CaseInput(bs.as_graph([*triangle, (2, 3)]), baseline=bs.as_graph(triangle))
    assert get_baseline_scores(case_input, range(4)) == {
        "degree": [2, 2, 3, 1],
        "low clustering": pytest.approx([-1, -1, -1 / 3, 0], abs=1e-6),
        "core number": [2, 2, 2, 1],
        "new targets": [0, 0, 1, 1],
    }


def test_pagerank_stays_in_the_component_of_its_seeds():
    ranks = compute_personalized_pagerank(bs.as_graph([(0, 1), (2, 3)]), [0])
    assert ranks == pytest.approx([1 / 1.85, 0.85 / 1.85, 0, 0], abs=0.01)


def test_every_third_name_or_seed_is_held_out():
    assert [name for name, split in split_names("gfedcba").items() if split == HELD_OUT] == [*"cf"]
    assert [seed for seed in range(10) if get_index_split(seed) == HELD_OUT] == [2, 5, 8]
    assert combine_splits(TUNING, TUNING) == TUNING
    assert combine_splits(TUNING, HELD_OUT) == HELD_OUT


def test_captures_are_stratified_and_pairs_inherit_the_split(tmp_path):
    manifest = {name: {"benign": []} for name in "ace"}
    manifest |= {name: {"infected": []} for name in ("b", "d", "f", "p2p_bot")}
    (tmp_path / "captures.json").write_text(json.dumps(manifest))
    held_out = {case.name for case in captures.generate_cases(tmp_path) if case.split == HELD_OUT}
    assert held_out == {"e", "f", "a + e", "c + e", "p2p_bot + e"}


def test_an_attack_is_detected_through_half_of_its_hosts():
    infected = {"pair": ["a", "b"], "trio": ["c", "d", "e"], "single": ["f"]}
    assert company.find_detected_attacks(infected, {"a", "c", "x"}) == {"pair"}


def test_table_sums_each_split_separately():
    def build_result(split, suspects, verdict, hit_count):
        score = score_suspects(suspects, CaseInput(None, bots=["a", "b"]))
        score.verdict, score.top_k_hits = verdict, {"degree": hit_count}
        score.metrics["correct"] = verdict == "botnet", 1
        return CaseResult("set", "group", "name", split, score, 0.0)

    results = [
        build_result(HELD_OUT, "", "inconclusive", 0),
        build_result(TUNING, "abx", "botnet", 2),
        build_result(TUNING, "", "clean", 1),
    ]
    tuning_row, held_out_row = parse_table(format_table(results))
    assert tuning_row == {
        "Set": "set",
        "Group": "group",
        "Split": "tuning",
        "Cases": "2",
        "Bots": "2/4",
        "Benign": "1",
        "B / I / C": "1 / 0 / 1",
        "F1": "0.40",
        "Top k: degree": "0.75",
        "Other": "correct: 1/2",
    }
    assert (held_out_row["Split"], held_out_row["B / I / C"]) == ("held-out", "0 / 1 / 0")
    [pooled_row] = parse_table(format_table(results, pool_splits=True))
    assert (pooled_row["Cases"], pooled_row["Bots"]) == ("3", "2/6")


@pytest.mark.parametrize(
    ("split_arguments", "expected_seeds"),
    [([], [0]), (["--split", "held-out"], [2]), (["--split", "all"], [0, 2])],
)
def test_command_runs_without_public_data(split_arguments, expected_seeds, tmp_path, capsys):
    path = tmp_path / "results.json"
    selection = ["--quick", "--match", "np = 30, d = 2", *split_arguments]
    main([*selection, "--cases", "--json", str(path)])
    output = capsys.readouterr().out
    expected_names = [f"seed {seed}" for seed in expected_seeds]
    assert [result["name"] for result in json.loads(path.read_text())] == expected_names
    assert output.count("| botnet | bots 20/20 |") == len(expected_seeds)
    assert [row["Bots"] for row in parse_table(output)] == ["20/20"] * len(expected_seeds)


@pytest.mark.parametrize(
    ("set_name", "message"), [("campus", "requires DATA_DIRECTORY"), ("other", "unknown set")]
)
def test_command_rejects_an_unavailable_set(set_name, message, capsys):
    with pytest.raises(SystemExit):
        main(["--sets", set_name])
    assert message in capsys.readouterr().err
