"""The package, and the files of deploy/ as far as tools can judge them without a container engine or a cluster."""

import json
import os
import re
import subprocess

import pytest
import yaml

from harness import ROOT
from harness.downloads import promtool

DEPLOY = ROOT / "deploy"


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_the_package_holds_a_working_service(tmp_path, pipeline, monkeypatch):
    output_of("cpack", "--config", ROOT / "build" / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("binwake_*.deb")
    assert "librdkafka1" in output_of("dpkg-deb", "--field", package, "Depends")
    root = tmp_path / "root"
    output_of("dpkg-deb", "--extract", package, root)

    binary = root / "usr/bin/binwake"
    manual = output_of("man", "--warnings", "-l", root / "usr/share/man/man1/binwake.1")
    commands = re.findall(r"^  ([a-z-]+)  ", output_of(binary, "--help").partition("ubcommands:")[2], re.MULTILINE)
    assert len(commands) > 10 and all(re.search(rf"^ +{command}\b", manual, re.MULTILINE) for command in commands)
    assert "warning" not in manual
    assert (root / "usr/share/doc/binwake/docs/runbook.md").exists()
    assert "binwake" in output_of("systemd-sysusers", "--dry-run", f"--root={root}")

    units = list((root / "lib/systemd/system").iterdir())
    assert len(units) == 2
    for unit in units:
        unit.write_text(unit.read_text().replace("/usr/bin/binwake", str(binary)))
        assert unit.name[:-8] not in output_of("systemd-analyze", "verify", "--man=no", unit)
        output_of("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)

    monkeypatch.setenv("BINWAKE", str(binary))
    pipeline.insert(1)
    pipeline.catch_up()
    assert pipeline.published() == [1]


def test_cmake_installs_only_under_its_prefix(tmp_path):
    output_of("cmake", "--install", ROOT / "build", "--prefix", "/opt/b", env={**os.environ, "DESTDIR": str(tmp_path)})
    assert [path.name for path in tmp_path.iterdir()] == ["opt"]
    assert output_of(tmp_path / "opt/b/bin/binwake", "--version").startswith("binwake")


@pytest.mark.parametrize("file", ["binwake.toml", "compose/binwake.toml", "kubernetes/binwake.yaml"])
def test_the_configurations_are_valid(binwake, file):
    text = (DEPLOY / file).read_text()
    binwake.configure(next(yaml.safe_load_all(text))["data"]["binwake.toml"] if file.endswith("yaml") else text)
    assert "binwake.shop.checkpoints" in binwake.run("check", "--print-kafka", env={"MYSQL_PASSWORD": "x"}).stdout


def test_compose_accepts_its_file():
    services = yaml.safe_load(output_of("docker-compose", "-f", DEPLOY / "compose/compose.yaml", "config"))["services"]
    assert set(services) == {"mysql", "kafka", "opensearch", "run", "deliver"}


def test_the_alerts_fire_and_point_into_the_runbook():
    output_of(promtool(), "test", "rules", ROOT / "tests/fixtures/alerts.yaml")
    (group,) = yaml.safe_load((DEPLOY / "monitoring/alerts.yaml").read_text())["groups"]
    for rule in group["rules"]:
        assert f"\n## {rule['annotations']['runbook']}\n" in (ROOT / "docs/runbook.md").read_text()


def test_the_dashboard_queries_parse(tmp_path):
    panels = json.loads((DEPLOY / "monitoring/dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(queries)} rules found" in output_of(promtool(), "check", "rules", tmp_path / "rules.yaml")
