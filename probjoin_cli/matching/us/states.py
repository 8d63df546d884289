"""The states and territories: postal code, FIPS code (Census Bureau), name, and ZIP prefixes (Postal Service)."""

_STATES = """\
AL 01 Alabama 350-369; AK 02 Alaska 995-999; AZ 04 Arizona 850-865; AR 05 Arkansas 716-729
CA 06 California 900-961; CO 08 Colorado 800-816; CT 09 Connecticut 060-069; DE 10 Delaware 197-199
DC 11 District of Columbia 200,202-205; FL 12 Florida 320-339,341-349; GA 13 Georgia 300-319,398-399
HI 15 Hawaii 967-968; ID 16 Idaho 832-838; IL 17 Illinois 600-629; IN 18 Indiana 460-479; IA 19 Iowa 500-528
KS 20 Kansas 660-679; KY 21 Kentucky 400-427; LA 22 Louisiana 700-714; ME 23 Maine 039-049
MD 24 Maryland 206-219; MA 25 Massachusetts 010-027,055; MI 26 Michigan 480-499; MN 27 Minnesota 550-567
MS 28 Mississippi 386-397; MO 29 Missouri 630-658; MT 30 Montana 590-599; NE 31 Nebraska 680-693
NV 32 Nevada 889-898; NH 33 New Hampshire 030-038; NJ 34 New Jersey 070-089; NM 35 New Mexico 870-884
NY 36 New York 005,100-149; NC 37 North Carolina 270-289; ND 38 North Dakota 580-588; OH 39 Ohio 430-459
OK 40 Oklahoma 730-731,734-749; OR 41 Oregon 970-979; PA 42 Pennsylvania 150-196; RI 44 Rhode Island 028-029
SC 45 South Carolina 290-299; SD 46 South Dakota 570-577; TN 47 Tennessee 370-385; TX 48 Texas 733,750-799,885
UT 49 Utah 840-847; VT 50 Vermont 050-054,056-059; VA 51 Virginia 201,220-246; WA 53 Washington 980-994
WV 54 West Virginia 247-268; WI 55 Wisconsin 530-549; WY 56 Wyoming 820-831; AS 60 American Samoa -
GU 66 Guam 969; MP 69 Northern Mariana Islands -; PR 72 Puerto Rico 006-007,009; VI 78 Virgin Islands 008"""

_ROWS = [entry.split() for line in _STATES.splitlines() for entry in line.split(";")]

BY_FIPS = {row[1]: row[0] for row in _ROWS}
FIPS = {state: code for code, state in BY_FIPS.items()}
BY_NAME = {name.lower(): row[0] for row in _ROWS for name in (row[0], " ".join(row[2:-1]))}
BY_NAME |= {"washington dc": "DC", "washington, dc": "DC", "us virgin islands": "VI"}
BY_ZIP_PREFIX = {
    f"{prefix:03}": row[0]
    for row in _ROWS
    for span in row[-1].split(",")
    if span != "-"
    for prefix in range(int(span[:3]), int(span[-3:]) + 1)
}

# In hundreds of thousands, from table S1701 of the Census Bureau's 2022 American Community Survey.
_PEOPLE = """\
AL=49 AK=7 AZ=70 AR=29 CA=386 CO=57 CT=35 DE=10 DC=6 FL=212 GA=105 HI=14 ID=18 IL=125 IN=66 IA=31 KS=28
KY=44 LA=45 ME=13 MD=60 MA=68 MI=98 MN=56 MS=29 MO=60 MT=11 NE=19 NV=31 NH=13 NJ=91 NM=21 NY=195 NC=102 ND=8
OH=115 OK=38 OR=41 PA=126 RI=11 SC=50 SD=9 TN=68 TX=286 UT=32 VT=6 VA=84 WA=76 WV=17 WI=57 WY=6 PR=32"""
PEOPLE = {entry[:2]: int(entry[3:]) for entry in _PEOPLE.split()}
