import re
from pathlib import Path


def test_the_api_pages_examples_run(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert 125 < float(capsys.readouterr().out) < 1312
