from evaluation_fixtures import LABELS, evaluate

import imgret


def test_the_report_stands_alone_and_keeps_text_as_text(sample, tmp_path):
    (tmp_path / "l.csv").write_text(
        LABELS.read_text().replace(",alder,", ",<script>x</script>,") + "gone.tif,eruption,,,\n"
    )
    imgret.write_report(
        evaluate(sample, tmp_path / "l.csv", hold_out="site", within=3, feedback=3),
        tmp_path / "r.html",
    )
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "the archive has no gone.tif" in page
    assert page.count('src="data:image/svg') == 4
    assert page.count("src=") == page.count('src="data:') > 40
