"""What lesson 06 says that one will find."""

from builders.panels import number, panel_of


def test_the_panel_shows_what_its_answers_say():
    def throughput(**settings):
        return number(panel_of("06")(**settings)["Requests a minute, at most"])

    assert throughput(users=20) < throughput() / 2
    assert throughput(users=20, gigabytes=80) > throughput(users=20, speed=10_000)
    assert throughput(users=4) == throughput(users=4, gigabytes=80)
