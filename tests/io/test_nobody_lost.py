"""No row that could be a person is dropped, and no person gets into a message or a model."""

import pandas as pd
import pytest

import probjoin_cli as pj
from support import records

SCORE = ("score", "-", "--stats", "stats", "-e", "mixture")

pytestmark = pytest.mark.usefixtures("stats")


@pytest.mark.parametrize("first", [",M,", "-,-,-", "(none),,", ",,[withheld]", "USD,,", ",m,"])
def test_a_first_row_that_could_be_a_person(probjoin, first):
    done = probjoin(*SCORE, stdin=f"zip,sex,age\n{first}\nH2X,F,30\n")
    assert len(records(done.stdout)) == 2


@pytest.mark.parametrize("units", [",,years", "(5 digits),(M/F),(years)", "-,-,[yrs]"])
def test_a_row_that_can_only_be_units(probjoin, units):
    assert len(records(probjoin(*SCORE, stdin=f"zip,sex,age\n{units}\n60601,F,30\n").stdout)) == 1


@pytest.mark.parametrize("above", ["Zed,60601,F,33", "Zed,,M,", "Zed,02134,,50\nYan,,,"])
def test_people_above_the_header(probjoin, above):
    done = probjoin(*SCORE, stdin=f"{above}\nname,zip,sex,age\nAnn,02134,F,30\n", status=1)
    assert "stdin:1: this row looks like a person" in done.stderr


@pytest.mark.parametrize(
    "above", ["Exported by,Jane Doe,on,2024-03-01", "Column1,Column2,Column3,Column4", "Voters,2024,,"]
)
def test_a_title_as_wide_as_the_table(probjoin, above):
    assert probjoin(*SCORE, stdin=f"{above}\nname,zip,sex,age\nAnn,02134,F,30\n").stdout.startswith(
        "name,zip,sex,age,"
    )


def test_a_frame_that_has_a_person_for_its_header(tmp_path):
    with pytest.raises(pj.DataError) as raised:
        pj.score(pd.DataFrame([["Yan", "Elm Street"]], columns=["Secret", "Oak Street"]), tmp_path / "stats")
    assert "Secret" not in str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [
        "name,sex,count,rate\nMary,F,700,.4\nJohn,M,800,.44\nAnn,F,300,.3\n",
        "state,name,gender,rate\nIL,A B,M,.4\nIN,C D,M,.3\nMI,E F,F,.5\n",
    ],
)
def test_a_table_with_names_in_it_is_still_a_table(probjoin, write, saved):
    write("own/t.csv", saved)
    assert "t: 3 cells" in probjoin("check", "--stats", "own").stdout


@pytest.mark.parametrize("more", ["", "Bob,Acme\n"])
def test_a_value_that_is_the_name_of_a_key(probjoin, write, more):
    write("jobs/employer.csv", "employer,rate\nState,.3\nAcme,.1\n")
    done = probjoin(
        "score", "-", "--stats", "jobs", "-e", "mixture", stdin="name,employer\nAnn,State\n" + more
    )
    assert records(done.stdout)[0]["probability"] == "0.300000"


@pytest.mark.parametrize("gap", [0, 300_000])
@pytest.mark.parametrize("stray_first", [True, False])
def test_one_bad_byte_garbles_no_accent(probjoin, gap, stray_first):
    rows = [b"Ren\xe9,60601,M\n", b"Al,60601,M\n" * gap, "José,60601,M\n".encode()]
    done = probjoin(
        *SCORE, stdin=b"name,zip,sex\n" + b"".join(rows[:: 1 if stray_first else -1]), status=None
    )
    assert "Ã" not in done.stdout
    line = 2 if stray_first else gap + 3
    assert (
        "José" in done.stdout if done.returncode == 0 else f"stdin:{line}: this is not utf-8" in done.stderr
    )


def test_windows_1252_with_a_pair_that_is_utf8_by_chance(probjoin):
    text = "name,zip,sex\nJOSÉ’S,60601,M\n" + "Zoë,60601,F\n"
    assert "JOSÉ’S" in probjoin(*SCORE, stdin=text.encode("cp1252")).stdout


@pytest.mark.parametrize(
    "headless",
    [
        "Ann Secret,Cook County,F,34\nBo,Lake County,M,50\n",
        "Ann Secret,Cook County\n",
        "Secret,State,F\nBo,Acme,M\n",
    ],
)
@pytest.mark.parametrize(
    "command",
    [
        ("score", "-", "--stats", "county"),
        ("check", "-", "--stats", "stats"),
        ("total", "-", "--stats", "stats", "--column", "zip=county"),
        ("pmf", "coin", "-"),
        ("kde", "density", "-", "--target", "secrets"),
    ],
)
def test_a_list_without_a_header_is_not_quoted(probjoin, write, headless, command):
    write("county/t.csv", "county,rate\n17031,.2\n17097,.3\n")
    done = probjoin(*command, stdin=headless, status=1)
    assert "Secret" not in done.stderr + done.stdout and "Cook County" not in done.stderr


@pytest.mark.parametrize(
    "saved",
    [
        "name,zip,sex,probability,prediction,tables_matched\nAnn Secret,60601,F,.4,false,2\n",
        "name,sex,p\nAnn Secret,F,.4\nBo Secret,M,.3\nCy Secret,M,.3\n",
        "first_name,last_name,age,rate\nAnn,Secret,31,.4\nBo,Secret,31,.3\nCy,Secret,52,.3\n",
        "name,email,support\nAnn Secret,a@b.org,.3\nBo Secret,c@d.org,.4\n",
        "name,zip,support\nAnn Secret,60601,.3\nBo Secret,60601,.4\n",
        "id,dob,rate\nSecret,1990-03-04,.4\n",
    ],
)
def test_a_list_of_people_is_not_taken_for_a_table(probjoin, write, saved):
    write("stats/scored.csv", saved)
    done = probjoin("fit", "-", "--stats", "stats", stdin="name,zip,sex\nAl,60601,F\n", status=1)
    assert "a list of people" in done.stderr and "Secret" not in done.stderr + done.stdout
