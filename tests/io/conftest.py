import pytest


@pytest.fixture
def stats(write):
    write("stats/zip.csv", "zip,rate\n60601,.2\n02134,.8\n")
    write("stats/sex.csv", "sex,rate\nM,.4\nF,.6\n")
