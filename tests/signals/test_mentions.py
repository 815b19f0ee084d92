"""All inputs are synthetic."""

import json

from support import found, iso, klog, load

EXPIRED = "x509: certificate has expired or is not yet valid"
UNKNOWN = 'Get "https://a:6443/x": x509: certificate signed by unknown authority'
MOUNT = 'MountVolume.SetUp failed for volume "data" (UniqueName: "x") pod "db-0" (UID: "1") : no'


def one_line(*lines):
    return {"a.json": json.dumps([{"message": line, "time": iso(0)} for line in lines])}


def test_a_pasted_event_hides_no_other_record_of_its_line(tmp_path):
    files = one_line(
        "LAST SEEN   TYPE      REASON   OBJECT   MESSAGE",
        f"40s         Warning   Failed   pod/a    {EXPIRED}",
        *(klog(second, UNKNOWN, "E") for second in range(0, 900, 10)),
    )
    titles = [each.title for each in found(load(tmp_path, files), "certificate-error")]
    assert sorted(title.split()[0] for title in titles) == ["1", "90"]


def test_nor_does_a_logged_event(tmp_path):
    pulled = '"Event occurred" object="s/x" kind="Pod" type="Normal" reason="Pulled" message="ok"'
    files = one_line(klog(0, pulled), *(klog(second, MOUNT, "E") for second in range(0, 900, 120)))
    assert found(load(tmp_path, files), "volume-stuck")
