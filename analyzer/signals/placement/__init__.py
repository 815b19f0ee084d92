"""Why a pod fits no node, and why a claim fits no volume.

`scheduler` reads the scheduler's message, and `pods` and `nodes` hold what it compared. `diagnosis`
chooses the `obstacle` that matters, with the help of `labels` and `taints`. `volumes` compares a
claim with the volumes, and `attachments` follows a volume to the pods and nodes that use it.
"""
