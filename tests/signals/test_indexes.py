from analyzer.signals.indexes import SimilarWords


def test_a_slip_at_either_end_is_found_among_many_words():
    words = SimilarWords([*(f"{x}{n}{x}" for x in "acpz" for n in range(500)), "checkout"])
    assert all("checkout" in words.near(x) for x in ("checkout-v2", "heckout", "chekcout"))
    assert len(words.near("checkout")) <= 32


def test_all_of_a_few_words_are_near():
    assert SimilarWords("abcdefghijklmnop").near("z") == set("abcdefghijklmnop")
    assert not SimilarWords([]).near("z")
