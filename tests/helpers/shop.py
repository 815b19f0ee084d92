"""Synthetic workloads, Services and webhooks of a namespace `shop`, collected at `NOW`."""

from manifests import condition, event, gather, resource, running
from support import load

NOW = 3600
HASH = "5d8f7c9b64"
RULES = (
    *("pods-not-created", "webhook-failing", "service-unreachable", "api-service-unavailable"),
    *("resource-not-ready", "image-pull"),
)
HTTP = {"name": "http", "containerPort": 8080}


def case_of(folder, *objects):
    return load(folder, gather(NOW, *objects), rules=RULES)


def chain(finding):
    return [f"{each.kind}/{each.name}" for each in finding.chain]


def owned_by(owner):
    kind, name = owner.split("/")
    return {"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": name}]}


def workload(kind, name, desired=1, *, status=None, conditions=(), owner=None, app=None, **spec):
    """A workload whose pods have the label `app`. Without `status`, it has no pods."""
    labels = {"app": app or name}
    template = {"metadata": {"labels": labels}, "spec": spec.pop("pod", {})}
    spec = {"replicas": desired, "selector": {"matchLabels": labels}, "template": template, **spec}
    status = {"observedGeneration": 1, **(status or {}), "conditions": conditions}
    metadata = {"generation": 1, **(owned_by(owner) if owner else {})}
    return resource("apps/v1", kind, name, "shop", 0, metadata, spec=spec, status=status)


def counts(current, ready=None, updated=None):
    return {
        "replicas": current,
        "readyReplicas": current if ready is None else ready,
        "updatedReplicas": current if updated is None else updated,
    }


def deployment(name, desired=1, *, status=None, conditions=(), **spec):
    """A Deployment and its ReplicaSet."""
    shared = {"status": status, "conditions": conditions, "app": name}
    owner = f"Deployment/{name}"
    return [
        workload("Deployment", name, desired, **shared, **spec),
        workload("ReplicaSet", f"{name}-{HASH}", desired, owner=owner, **shared, **spec),
    ]


def refused(name, message, since=600):
    """A Deployment whose ReplicaSet cannot create its pod."""
    failure = condition("ReplicaFailure", "True", since, message, "FailedCreate")
    return deployment(name, conditions=[failure])


def failed_create(about, message, seconds=600, until=NOW - 60):
    return event(seconds, "FailedCreate", message, about, "shop", until=until)


def app_pod(app, ports=(HTTP,), *, ready=True, labels=None, name=None, owner=None, **container):
    """A running pod of `deployment(app)`. One that is not ready cannot pull its image."""
    waiting = {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "web:2"'}
    state = running(10) if ready else {"waiting": waiting}
    metadata = {"labels": labels or {"app": app}, **owned_by(owner or f"ReplicaSet/{app}-{HASH}")}
    return resource(
        *("v1", "Pod", name or f"{app}-{HASH}-x7k2p", "shop", 0, metadata),
        spec={"nodeName": "worker-1", "containers": [{"name": "app", "ports": ports, **container}]},
        status={
            "phase": "Running" if ready else "Pending",
            "conditions": [condition("Ready", str(ready), 10)],
            "containerStatuses": [{"name": "app", "ready": ready, "state": state}],
        },
    )


def service(name, selector=None, *ports, endpoints=None):
    """A Service and, if their number is given, its Endpoints."""
    spec = {
        "selector": {"app": name} if selector is None else selector,
        "ports": ports or [{"port": 80, "targetPort": 8080}],
    }
    subsets = [{"addresses": [{"ip": f"192.0.2.{n + 1}"} for n in range(endpoints or 0)]}]
    listed = resource("v1", "Endpoints", name, "shop", 0, subsets=subsets)
    return [
        resource("v1", "Service", name, "shop", 0, spec=spec),
        *[listed][: endpoints is not None],
    ]


def webhook(policy="Fail", name="pods.example.com"):
    hook = {
        "name": name,
        "failurePolicy": policy,
        "clientConfig": {"service": {"namespace": "shop", "name": "guard"}},
        "rules": [{"operations": ["CREATE"], "resources": ["pods"]}],
    }
    api = "admissionregistration.k8s.io/v1"
    return resource(api, "ValidatingWebhookConfiguration", "guard-config", None, 0, webhooks=[hook])
