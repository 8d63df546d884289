"""What -o and --report may replace, and what they keep."""

import os
import signal
import subprocess
import sys
import time

import pytest

from support import COMMAND, needs

PEOPLE = "name,zip,sex\nAnn,60601,F\n"
SCORE = ("score", "people.csv", "--stats", "stats")


@pytest.fixture(autouse=True)
def people(write, stats):
    return write("people.csv", PEOPLE)


@pytest.mark.parametrize(
    "name", ["lookups/links.csv", "stats/deep/wards.csv", "stats/probjoin.toml", "stats/sex.csv"]
)
@pytest.mark.parametrize("flag", ["-o", "--report"])
def test_no_input_is_replaced(probjoin, write, tmp_path, name, flag):
    write("lookups/links.csv", "zip,ward\n60601,a\n")
    write("stats/deep/wards.csv", "ward,rate\na,.3\n")
    write("stats/probjoin.toml", '[[table]]\nfile = "deep/wards.csv"\ncrosswalk = "../lookups/links.csv"\n')
    before = (tmp_path / name).read_bytes()
    assert "would replace" in probjoin(*SCORE, flag, name, status=2).stderr
    assert (tmp_path / name).read_bytes() == before


def test_the_file_on_stdin_is_not_replaced_by_totals(people, tmp_path):
    with people.open("rb") as file:
        done = subprocess.run(
            [COMMAND, "total", "-", "--stats", "stats", "-o", people], stdin=file, cwd=tmp_path
        )
    assert (done.returncode, people.read_text()) == (2, PEOPLE)


def test_no_output_becomes_a_table(probjoin, tmp_path):
    assert "take it for a table" in probjoin(*SCORE, "-o", "stats/scored.csv", status=2).stderr
    assert not (tmp_path / "stats" / "scored.csv").exists()
    for _ in range(2):
        probjoin("fit", *SCORE[1:], "-o", "stats/model.json")


@pytest.mark.parametrize(
    "arguments", [("--report", "/dev/stderr"), ("-o", "/dev/fd/1"), ("--report", "log", "-o", os.devnull)]
)
def test_a_log_is_appended_to(write, tmp_path, arguments):
    log = write("log", "last night\n")
    with log.open("ab") as file:
        subprocess.run([COMMAND, *SCORE, *arguments], stdout=file, stderr=file, cwd=tmp_path, check=True)
    assert log.read_text().startswith("last night\n") and len(log.read_text()) > 50


@needs("os", "chown")
def test_the_owner_and_the_group_are_kept(probjoin, write):
    old = write("out.csv", "old")
    groups = [1234] if os.geteuid() == 0 else os.getgroups()
    owner = 4321 if os.geteuid() == 0 else os.geteuid()
    os.chown(old, owner, groups[-1])
    old.chmod(0o640)
    probjoin(*SCORE, "-o", old)
    assert (old.stat().st_uid, old.stat().st_gid, old.stat().st_mode & 0o777) == (owner, groups[-1], 0o640)


@needs("msvcrt", "locking")
def test_a_file_that_another_program_holds_open(probjoin, write):
    old = write("out/scores.xlsx", "last night's")
    with old.open("rb"):
        assert "such as Excel has it open" in probjoin(*SCORE, "-o", old, status=1).stderr
    assert [path.read_text() for path in old.parent.iterdir()] == ["last night's"]


@needs("os", "openpty")
@pytest.mark.parametrize("command", [("total", "--by", "name"), ("score",)])
def test_escape_codes_reach_a_terminal_as_text(write, tmp_path, command):
    write("people.csv", "name,zip,sex\n\x1b[2Jé,60601,F\n")
    ours, theirs = os.openpty()
    subprocess.run([COMMAND, *command, *SCORE[1:], "-q"], stdout=theirs, cwd=tmp_path, check=True)
    shown = os.read(ours, 9999).decode()
    assert "\\x1b[2Jé" in shown and "\x1b" not in shown


def test_a_missing_temporary_folder(probjoin, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    done = probjoin("score", "-", *SCORE[2:], stdin=PEOPLE + "Ann,60601,F\n" * 1_000_000, status=1)
    assert "TMPDIR is" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="this system's file names are Unicode")
def test_a_file_name_that_is_not_utf8(probjoin, tmp_path):
    (tmp_path / "stats" / "sex.csv").rename(tmp_path / "stats" / os.fsdecode(b"g\xe9nero.csv"))
    assert "g_nero_rate" in probjoin(*SCORE, "--explain").stdout
    assert "not UTF-8" in probjoin(*SCORE, "--prefix", os.fsdecode(b"\xe9"), status=1).stderr


@needs("os", "mkfifo")
def test_a_loop_of_links_and_a_pipe_among_the_tables(probjoin, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert "loop: Too many levels" in probjoin(*SCORE, "-o", "loop", "--report", "r.json", status=1).stderr
    os.mkfifo(tmp_path / "stats" / "age.csv")
    assert "age.csv: this is a pipe" in probjoin(*SCORE, "-o", "out.csv", status=1).stderr


@needs("signal", "SIGKILL")
@pytest.mark.parametrize("delay", [0, 0.01, 0.03, 0.06])
def test_ctrl_c_at_start_up(tmp_path, delay):
    """Python's own start, before any of ours, is out of reach."""
    script = "from probjoin_cli.cli.main import main\n"
    script += "try:\n print(flush=True); main()\nexcept KeyboardInterrupt:\n exit(130)"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", script, "score", "-", *SCORE[2:]], cwd=tmp_path, **pipes
    ) as process:
        process.stdout.readline()
        time.sleep(delay)
        process.send_signal(signal.SIGINT)
        assert (process.wait(20), process.stderr.read()) == (130, b"")


def test_ctrl_c_while_waiting_for_a_pipe_leaves_the_old_file(write, tmp_path):
    """The signal is raised from inside, as Windows does for a console's Ctrl-C."""
    old = write("out/scores.csv", "last night's")
    script = (
        "import signal, threading; from probjoin_cli.cli.main import main\n"
        "threading.Timer(4, signal.raise_signal, [signal.SIGINT]).start() if hasattr(signal, 'SIGBREAK') else "
        "threading.Timer(1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()\n"
        "main()"
    )
    command = [sys.executable, "-c", script, "score", "-", *SCORE[2:], "-o", old]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdin.write(PEOPLE.encode())
        process.stdin.flush()
        assert (process.wait(60), process.stderr.read()) == (130, b"")
    assert [path.read_text() for path in old.parent.iterdir()] == ["last night's"]


def test_a_console_of_another_code_page(probjoin, write, monkeypatch):
    write("people.csv", PEOPLE.replace("60601", "Юлия"))
    monkeypatch.setenv("PYTHONIOENCODING", "cp437")
    assert (
        "Юлия" in probjoin(*SCORE).stdout
        and "Юлия".casefold() in probjoin("check", *SCORE[1:]).stdout.casefold()
    )
    assert b"\r" not in probjoin("--help").raw
