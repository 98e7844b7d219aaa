import numpy as np
import pyarrow as pa
import pytest
from company import Company, as_graph
from report_page import build_synthetic_report

import botsieve as bs
from botsieve.plot.style import BOT_COLOR

MODEL = bs.Model(150, 2, mean_degree=6)


def get_line_segments(ax):
    return [
        segment
        for collection in ax.collections
        if hasattr(collection, "get_segments")
        for segment in collection.get_segments()
    ]


def test_edges_wrap_around_the_torus():
    sample = MODEL.sample(rng=0)
    drawn = get_line_segments(bs.plot.torus(sample).axes[0])
    assert len(drawn) > sample.graph.m
    assert max(np.hypot(*(b - a)) for a, b in drawn) <= MODEL.radius


def test_bots_and_leaves_are_highlighted():
    sample = MODEL.sample(4, rng=0)
    for figure in (bs.plot.torus(sample), bs.plot.network(sample)):
        assert len(figure.axes[0].collections[-1].get_offsets()) == 4
    for subject in (sample, sample.graph):
        highlighted = bs.plot.star(subject, 7).axes[0].collections[-2]
        assert len(highlighted.get_offsets()) == bs.star_sizes(sample.graph).sizes[7]
    with pytest.raises(bs.InputError, match="d = 2"):
        bs.plot.torus(bs.Model(9, 3, p=0.5).sample())


def test_study_plots_show_the_table():
    models = [bs.Model(200, d, mean_degree=8) for d in (6, 2)]
    result = bs.study(models, bots=2, statistics="star", samples=19, rng=0)
    powers = result.to_pandas().query("rule == 'calibrated'").sort_values("d").power
    assert bs.plot.power(result).axes[0].lines[0].get_ydata().tolist() == powers.tolist()
    ax = bs.plot.histograms(result, models[1]).axes[0]
    assert sum(bar.get_height() for bar in ax.patches) == 38
    assert ax.lines[0].get_xdata()[0] == result.cells[1].nulls["star"].threshold(0.05) + 0.5


def test_papers_figures_are_written(tmp_path, monkeypatch):
    from botsieve.plot import paper_figures as paper

    monkeypatch.setattr(paper, "VERTEX_COUNT", 150)
    assert paper.reproduce_paper(tmp_path, quick=True).table.num_rows == 18 * 7
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == [
        f"figure{number}" for number in range(1, 7)
    ]


def test_study_of_detect_alone_is_drawn():
    result = bs.study(MODEL, bots=2, statistics="detect", samples=2, rng=0)
    drawn = bs.plot.power(result).axes[0].lines[0].get_ydata().tolist()
    assert drawn == result.table["power"].to_pylist()
    with pytest.raises(bs.InputError, match="no null"):
        bs.plot.histograms(result)


def test_scores_are_not_clipped_and_every_suspect_is_annotated():
    company = Company(200)
    attack = company.generate_worm(bot_count=22, outcome="dead")[1]
    report = bs.detect(as_graph(pa.concat_tables([company.generate_flows(), attack])))
    ax = bs.plot.scores(report).axes[0]
    assert {text.get_text() for text in ax.texts if text.get_color() == BOT_COLOR} == set(
        report.suspects
    )
    assert len(ax.texts) > len(report.suspects) >= 22
    assert ax.get_ylim()[0] <= report.scores.min() < report.scores.max() <= ax.get_ylim()[1]


def test_annotations_are_split_evenly_among_findings():
    report = build_synthetic_report(100, 2, links_per_member=1)
    names = {text.get_text() for text in bs.plot.scores(report).axes[0].texts}
    assert names == {label for finding in report.findings for label in finding.members[:20]}


def test_unsupported_image_format_is_rejected_and_leaves_no_file(tmp_path):
    with pytest.raises(bs.InputError, match=r"extension of path .* not 'xyz'"):
        bs.plot.save(bs.plot.torus(MODEL.sample(rng=0)), tmp_path / "torus.xyz")
    assert not list(tmp_path.iterdir())
