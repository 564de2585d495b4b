import io
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure
from toy_texts import labelled_texts

import topyro
from topyro import interpret
from topyro.cli.commands.name import name as name_command
from topyro.text.topic_names import TopicNames

TEXTS, LABELS = labelled_texts()
NAMES = {0: "<b>$5 & up$", (2, 4): "Santé"}


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copy(model, tmp_path / "copy")


@pytest.fixture
def named(model):
    return interpret.name_topics(topyro.load(model), NAMES, hide=5)


def frame(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)


def names_in(path):
    return topyro.load(path).estimator_.topic_names_


def test_names_are_saved_and_pickled_and_change_no_prediction(named, model, tmp_path):
    named.save(tmp_path / "m")
    for each in (topyro.load(tmp_path / "m"), pickle.loads(pickle.dumps(named))):
        assert each.estimator_.topic_names_.shown == [[0], [1], [2, 4], [3]]
        assert each.estimator_.topic_names_ == named.estimator_.topic_names_
        for method in ("predict_proba", "transform"):
            expected = getattr(topyro.load(model), method)(TEXTS)
            np.testing.assert_array_equal(getattr(each, method)(TEXTS), expected)


def test_merged_topics_share_a_row_and_hidden_ones_have_none(named, model):
    before, after = interpret.topic_table(topyro.load(model), 30), interpret.topic_table(named, 30)
    assert "name" not in before
    assert after[["topic", "name", "merged"]].to_numpy().tolist()[1:3] == [
        [1, "", ""],
        [2, "Santé", "4"],
    ]
    shares = before["share"]
    np.testing.assert_allclose(after["share"], [*shares[:2], shares[2] + shares[4], shares[3]])
    assert {before["words"][k].split(",")[0] for k in (2, 4)} < set(after["words"][2].split(", "))
    for listing in (interpret.top_words, interpret.class_topics):
        assert set(listing(named, 6)["topic"]) == set(range(5))


def test_no_class_owns_the_merged_topics_of_two(model):
    loaded = topyro.load(model)
    owned = interpret.topic_table(loaded).dropna().drop_duplicates("class")["topic"].tolist()[:2]
    row = interpret.topic_table(interpret.name_topics(loaded, merge=[owned])).iloc[owned[0]]
    assert row["class"] is None
    assert row["status"] in ("shared", "unproven")
    assert row["words"].startswith(row["name"])


def test_every_table_has_the_names(named):
    tables = [
        interpret.top_words(named),
        interpret.class_topics(named, effects=interpret.effects(named)),
        interpret.explain(named, " ".join(TEXTS)),
        interpret.typical_documents(named, TEXTS),
        interpret.document_map(named, TEXTS[:3]),
    ]
    for table in tables:
        expected = table["topic"].map({0: NAMES[0], 2: "Santé", 4: "Santé"}).fillna("")
        assert table["name"].tolist() == expected.tolist()
    names = interpret.effects(named).set_index("topic")["name"]
    assert [set(names[k]) for k in (0, 2, -1)] == [{NAMES[0]}, {"Santé (part 1)"}, {"Santé"}]
    page = named._repr_mimebundle_()["text/html"]
    assert "2+4 <strong>Santé" in page
    assert "&lt;b&gt;$5" in page


def test_hiding_a_topic_makes_no_other_finding_surer(named):
    hidden = interpret.effects(named)["p_adjusted"]
    assert hidden.equals(interpret.effects(interpret.name_topics(named, show=5))["p_adjusted"])


def test_plots_have_the_names(named):
    def texts(labels):
        return {label.get_text() for label in labels}

    axes = iter(Figure().subplots(4))
    assert interpret.plot_topic_words(named, 4, ax=next(axes)).get_title() == "Topic 4: Santé"
    ticks = texts(interpret.plot_class_topics(named, ax=next(axes)).get_xticklabels())
    assert len(ticks) == 4
    assert {"0: <b>$5 & up$", "2+4: Santé"} < ticks
    ax = interpret.plot_effects(interpret.effects(named), "law", ax=next(axes))
    assert "2+4: Santé" in texts(ax.get_yticklabels())
    assert len(ax.get_yticklabels()) == 4
    days = {"day": np.arange(120)}
    new = labelled_texts(seed=1)[0]
    ax = interpret.plot_trend(named, new, pd.DataFrame(days), over="day", topics=-1, ax=next(axes))
    assert texts(ax.get_legend().get_texts()) == {"2+4: Santé", "95% interval"}


def test_a_table_goes_back_in_python(named):
    table = interpret.topic_table(named)
    interpret.name_topics(named, table.replace({"Santé": "Health"}))
    expected = TopicNames((NAMES[0], "", "Health", "", "Health", ""), (5,))
    assert named.estimator_.topic_names_ == expected
    table = interpret.topic_table(named, all_topics=True)
    assert not hasattr(interpret.name_topics(named, clear=True).estimator_, "topic_names_")
    assert interpret.name_topics(named, table).estimator_.topic_names_ == expected
    with pytest.warns(UserWarning, match="made from this model"):
        interpret.name_topics(named, table.assign(topic=np.roll(table["topic"], 1)))


def test_flags_name_merge_hide_and_undo(run, copy, data):
    before = frame(run("predict", copy, data, "--proportions"))
    run("name", copy, "--name", "0==1+1", "--name", "2=Law", "--merge", "2,4", "--hide", "1,5")
    assert names_in(copy) == TopicNames(("=1+1", "", "Law", "", "Law", ""), (1, 5))
    printed = run("topics", copy).stdout
    assert "Law: " in printed
    assert "[merged with 4]" in printed
    assert printed.endswith("Hidden: 1, 5\n")
    assert "Law" in set(frame(run("effects", copy, "--csv"))["name"])
    after = frame(run("predict", copy, data, "--proportions"))
    assert list(after)[2:] == ["topic: =1+1", "topic: Law", "topic_3"]
    assert after.iloc[:, :2].equals(before.iloc[:, :2])
    np.testing.assert_allclose(after["topic: Law"], before.eval("topic_2 + topic_4"), atol=2e-6)
    run("name", copy, "--name", "4=", "--show", 1, "-o", other := copy.with_name("other"))
    assert names_in(other) == TopicNames(("=1+1", "", "Law", "", "", ""), (5,))
    assert names_in(copy).hidden == (1, 5)


def test_an_edited_workbook_names_topics_and_a_csv_keeps_them(run, copy, tmp_path):
    run("topics", copy, "-o", sheet := tmp_path / "topics.xlsx")
    workbook = openpyxl.load_workbook(sheet)
    cells = workbook.active
    cells["F2"], cells["F3"], cells["F4"], cells["F5"], cells["G7"] = "- a", 2024, "b", "b ", "X"
    workbook.save(sheet)
    assert "Warning" not in run("name", copy, sheet).stderr
    expected = TopicNames(("- a", "2024", "b", "b", "", ""), (5,))
    assert names_in(copy) == expected
    run("topics", copy, "-o", tmp_path / "topics.csv")
    run("name", copy, tmp_path / "topics.csv", "--clear")
    assert names_in(copy) == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Give a TABLE"),
        (["--name", "Billing"], "3=Billing"),
        (["--name", "6=a"], "numbered from 0 to 5"),
        (["--name", "1=a", "--name", "1=b"], "two names"),
        (["--name", "1=a", "--name", "1,2=b"], "two names"),
        (["--name", "1=" + "a" * 101], "over 100 characters"),
        (["--name", "1=\x1b[2J"], "control character"),
        (["--name", "1=a", "--name", "2=b", "--merge", "1,2"], "Give them one name"),
        (["--merge", "1"], "two topics or more"),
        (["--hide", "0,1,2,3,4,5"], "every topic"),
        (["--hide", "1", "--show", "1"], "both"),
    ],
)
def test_a_mistake_leaves_the_model_alone(fail, copy, model, flags, message):
    assert message in fail("name", copy, *flags)
    assert copy.read_bytes() == model.read_bytes()


def test_a_file_whose_names_do_not_fit_is_refused(named, tmp_path):
    named.estimator_.topic_names_ = TopicNames(("a",))
    named.save(tmp_path / "m")
    with pytest.raises(topyro.ModelFileError, match="names"):
        topyro.load(tmp_path / "m")


def test_two_commands_at_once_keep_both_names(copy, monkeypatch):
    def slow_load(path):
        model = topyro.load(path)
        time.sleep(0.3)
        return model

    def give(naming):
        name_command.main([str(copy), "--name", naming, "--quiet"], standalone_mode=False)

    monkeypatch.setattr("topyro.cli.commands.name.load", slow_load)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(give, ["0=First", "1=Second"]))
    assert topyro.load(copy).estimator_.topic_names_.names[:2] == ("First", "Second")
    assert list(copy.parent.iterdir()) == [copy]


def test_naming_does_not_undo_a_fit_that_was_saved_meanwhile(copy, monkeypatch, fail):
    def load_and_be_overtaken(path):
        model = topyro.load(path)
        path.with_name("new").write_text("a new fit")
        path.with_name("new").replace(path)
        return model

    monkeypatch.setattr("topyro.cli.commands.name.load", load_and_be_overtaken)
    assert "has just changed" in fail("name", copy, "--name", "0=First")
    assert copy.read_text() == "a new fit"


def test_a_lock_that_was_left_behind_is_named(copy, monkeypatch, fail):
    monkeypatch.setattr("topyro.io.atomic._SECONDS_TO_WAIT", 0)
    copy.with_name(".copy.lock").touch()
    assert ".copy.lock" in fail("name", copy, "--name", "0=First")
