import os
import subprocess
import sys

import topyro


def test_a_new_process_predicts_as_this_one_keeps_its_kernels_and_minds_no_closed_pipe(
    run, model, table, tmp_path
):
    loaded = topyro.load(model)
    loaded.estimator_.classes_ = loaded.classes_ + "é" * 2000  # more output than a pipe holds
    loaded.save(tmp_path / "model")
    data = table([("body",), *[("court1 court2 wave3",)] * 120])
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONIOENCODING": "ascii"}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    environment.pop("PYTHONUNBUFFERED", None)
    arguments = ["predict", tmp_path / "model", data]
    with subprocess.Popen(
        [sys.executable, "-m", "topyro", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment,
        encoding="utf-8",
    ) as process:
        head = [process.stdout.readline().rstrip() for _ in range(2)]
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    expected = run(*arguments).stdout.splitlines()
    assert head[0] == expected[0]
    (label, found), (wanted, probability) = head[1].split(","), expected[1].split(",")
    assert label == wanted
    assert abs(float(found) - float(probability)) < 1e-5
    assert any((tmp_path / "topyro" / "compiled").iterdir())
