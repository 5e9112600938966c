from tests.local.faults import run_faults


def test_acknowledged_writes_survive_the_killing_of_each_part(tmp_path):
    outcome = run_faults(tmp_path, kills=4, longest_pause=2)
    assert outcome["ratings"] > 0
    assert outcome["items"] > 0
