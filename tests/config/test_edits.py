"""What the audit log says of a reload."""

from specvigil.config.edits import list_edits

TWO_CELLS = """
[[derived]]
name = "total"
instrument = "cell1"
formula = "methane + ethane"

[[derived]]
name = "total"
instrument = "cell2"
formula = "methane + propane"

[[alarm]]
name = "rich"
instrument = "cell1"
limit = 5
"""


def test_an_edit_is_listed_even_if_another_instrument_has_a_table_of_the_same_name():
    edited = TWO_CELLS.replace("+ ethane", "- ethane").replace("limit = 5", "limit = 6")
    assert list_edits(TWO_CELLS, edited) == [
        "derived cell1.total.formula changed",
        "alarm cell1.rich.limit from 5 to 6",
    ]
