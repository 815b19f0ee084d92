"""Why a pod fits no node, and why a claim fits no volume.

`refusals` reads the scheduler's message, `pods` and `nodes` hold what it compared, and `obstacles`
chooses the reason that matters. `volumes` compares a claim with the volumes, and `attachments`
follows a volume to the pods and nodes that use it.
"""
