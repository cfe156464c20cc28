import sys

from edge.cli.console import print_table


def test_columns_line_up_under_wide_letters_and_a_row_keeps_to_one_line(capsys):
    print_table(["id", "grade"], [["石材", "top"], ["a\nb", None], [7, "poor"]])
    assert capsys.readouterr().out.splitlines() == ["id    grade", "石材  top", "a b", "7     poor"]


def test_a_narrow_terminal_folds_cells_and_loses_no_letter(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(["id", "note"], [["B1", "x" * 50]])
    shown = capsys.readouterr().out
    assert max(map(len, shown.splitlines())) <= 20
    assert shown.count("x") == 50
