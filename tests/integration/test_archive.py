"""The portable archive, in a root directory that has glibc and no other package."""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from secure_broker import (
    by_oidc,
    by_password,
    log_in,
    provide_what_is_listed,
    outlive_tokens_and_an_outage_of_their_server,
)

from deploy.archive import make_archive
from harness import ROOT

pytestmark = pytest.mark.slow

# The mounts exist only for this process. The first two arguments are the root and a directory to share with it.
ENTER = """
root=$1; mkdir -p "$root$2" "$root$PWD"
for shared in /proc /dev "$2" "$PWD"; do mount --rbind "$shared" "$root$shared" || exit; done
shift 2; exec unshare --root="$root" --wd="$PWD" /usr/local/bin/binwake "$@"
"""


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    archive = make_archive(ROOT / "build", tmp_path_factory.mktemp("archive"))
    with tarfile.open(archive) as files:
        files.extractall(root / "opt")
    home = root / "opt" / archive.name.removesuffix(".tar.gz")
    for file in map(Path, output_of("dpkg-query", "--listfiles", "libc6").splitlines()):
        if file.is_file() and ".so" in file.name:
            (root / file.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, root / file.relative_to("/"))
    for directory in "proc", "dev", "var/tmp", "usr/local/bin":
        (root / directory).mkdir(parents=True)
    (root / "usr/local/bin/binwake").symlink_to("/" / home.relative_to(root) / "bin/binwake")
    return home


@pytest.fixture
def kafka(secure_kafka):
    return secure_kafka


@pytest.fixture(autouse=True)
def run_from_the_archive(binwake, unpacked, kafka_certificates):
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-c", ENTER, "sh"]
    binwake.launcher = [*isolated, unpacked.parents[1], kafka_certificates]


def test_it_has_its_licences_and_needs_nothing_of_this_machine(binwake, unpacked):
    version = re.match(r"binwake (\S+) .*librdkafka 2\.(\d+)", binwake.run("--version").stdout)
    assert version and unpacked.name.startswith(f"binwake-{version[1]}-linux-") and int(version[2]) >= 10
    assert f"\n## {version[1]}\n" in (unpacked / "share/doc/binwake/CHANGELOG.md").read_text()
    licences = unpacked / "share/doc/binwake/licences"
    parts = re.findall(r"^(\S+): (?:Debian|conda)", (licences / "README.txt").read_text(), re.MULTILINE)
    assert {"librdkafka", "libmariadb3", "libssl3", "rapidjson-dev"} <= set(parts)
    assert all((licences / f"{part}.txt").stat().st_size > 100 for part in parts)

    programs = [unpacked / "bin/binwake", *unpacked.glob("lib/**/*.so*")]
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", output_of("readelf", "--version-info", *programs)))) <= 34
    assert not any(bytes(Path.home() / ".cache") in program.read_bytes() for program in programs)


def test_it_publishes_with_scram(pipeline, kafka_certificates, binwake):
    pipeline.kafka.add_scram_password()
    log_in(pipeline, kafka_certificates, by_password("SCRAM-SHA-512"))
    provide_what_is_listed(pipeline)
    assert "SCRAM" not in binwake.run("check").stdout
    pipeline.insert(1, note="'é'")
    pipeline.catch_up()
    assert [record.json["after"] for record in pipeline.records()] == [{"id": 1, "note": "é"}]


def test_it_publishes_with_oidc(pipeline, kafka_certificates, tokens):
    log_in(pipeline, kafka_certificates, by_oidc(tokens))
    outlive_tokens_and_an_outage_of_their_server(pipeline, tokens)
