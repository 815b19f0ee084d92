"""Kinds of which only the common columns are read. They are declared for their names."""

from analyzer.kinds.declaration import GetTable, Kind

OTHER_KINDS = [
    Kind("ClusterServiceVersion", groups=["operators.coreos.com"], short=["csv"]),
    Kind("ControlPlaneMachineSet", groups=["machine.openshift.io"]),
    Kind("CSIDriver", groups=["storage.k8s.io"], namespaced=False),
    Kind("CSINode", groups=["storage.k8s.io"], namespaced=False),
    Kind(
        "CustomResourceDefinition",
        groups=["apiextensions.k8s.io"],
        short=["crd", "crds"],
        namespaced=False,
    ),
    Kind(
        "HorizontalPodAutoscaler",
        groups=["autoscaling"],
        short=["hpa"],
        get=GetTable(["NAME REFERENCE TARGETS MINPODS"]),
        describe=["Reference, Min replicas"],
    ),
    Kind("Ingress", groups=["networking.k8s.io", "extensions"], short=["ing"]),
    Kind(
        "MachineConfig",
        groups=["machineconfiguration.openshift.io"],
        short=["mc"],
        namespaced=False,
    ),
    Kind("MachineDeployment", groups=["cluster.x-k8s.io"], short=["md"]),
    Kind("MachineHealthCheck", groups=["machine.openshift.io", "cluster.x-k8s.io"], short=["mhc"]),
    Kind("NetworkPolicy", groups=["networking.k8s.io"], short=["netpol"]),
    Kind("PriorityClass", groups=["scheduling.k8s.io"], short=["pc"], namespaced=False),
]
