from evofeat.cli.console import print_message, print_table


def test_escapes_control_characters(capsys):
    print_message("\x1b[2Jname\udcff")
    assert capsys.readouterr().err == "\\x1b[2Jname\\udcff\n"


def test_aligns_wide_characters_and_ignores_markup(capsys):
    print_table(["class", "score"], [["[red]", 0.5], ["怒", 12.0]])
    lines = capsys.readouterr().out.splitlines()
    assert lines == ["class   score", "-----  ------", "[red]   0.500", "怒     12.000", ""]
