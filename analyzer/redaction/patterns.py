"""Patterns that find the names to hide. Strings are in Rust's syntax, with the name in group 1."""

import re

from analyzer.schema.names import RANDOM_CHARACTER

_ESCAPE = r"%[0-9A-Fa-f]{2}|\\[nrt]|\\u[0-9a-f]{4}"
_START = rf"(?:^|[^A-Za-z0-9]|{_ESCAPE})"
_END = r"(?-u:\b)"
_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_NUMBERED = r"[A-Za-z][A-Za-z0-9.-]*[0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?"
_QUOTE = r"""\\*["']"""
_IS = rf"(?:{_QUOTE}: ?{_QUOTE}|=(?:{_QUOTE})?|: ?{_QUOTE})"
"""What stands between a key and its value in JSON, klog and Go's structs."""

IPV4 = rf"(?:^|[^A-Za-z0-9.]|[^0-9]\.|{_ESCAPE})([0-9]+(?:\.[0-9]+){{3,}})"
IPV6 = rf"{_START}([0-9A-Fa-f]{{1,4}}(?::[0-9A-Fa-f]{{0,4}}){{2,8}})"
MAC = rf"{_END}([0-9A-Fa-f]{{2}}(?:[:-][0-9A-Fa-f]{{2}}){{5}}){_END}"
POD_ADDRESS = (
    rf"{_START}([0-9]{{1,3}}(?:-[0-9]{{1,3}}){{3}})\.(?:{_LABEL}\.){{1,2}}(?:pod|svc){_END}"
)
EMAIL = rf"([A-Za-z0-9][A-Za-z0-9._+-]*(?:@|%40){_LABEL}(?:\.{_LABEL})*\.[A-Za-z]{{2,}}){_END}"
DOTTED = rf"(?:{_ESCAPE})?({_LABEL}(?:\.{_LABEL})+)"
RELEASE = (
    r"(?i)(?:openshift|ocp|version|release|fixed in|affects)[ :=\x22]+v?([34](?:\.[0-9]+){3,})"
)
API_GROUP = (
    rf"/apis/({_NAME})",
    rf"""(?:^|[\s"=])({_NAME})/v[0-9]+(?:(?:alpha|beta)[0-9]+)?(?:$|[\s",\\])""",
)

ENDPOINTS = (
    rf"(?:https?|wss?|tcp|grpc|ldaps?|nfs|ssh)://(?:[^\s/@]*@)?({_NAME})",
    rf"(?:lookup|dial tcp[46]?|valid for) ({_NAME})(?: on |:|, )",
    rf", not ({_LABEL}(?:\.{_LABEL})+)",
    rf"({_NAME}):(?:2379|2380|6443|8443|10250|22623){_END}",
)
"""A host or a domain, whatever it ends in."""

HOSTS = (
    rf"{_START}((?:ip|ec2)(?:-[0-9]{{1,3}}){{4}})",
    rf"(?:system:node:|system%3Anode%3A|nodeName%3D|kube-node-lease/(?:leases/)?)({_NAME})",
    rf"(?:/api/v1/nodes/|(?:^|[\s\x22])node/)({_NAME})",
    rf"(?:^|/)nodes/({_NUMBERED})(?:/|\.yaml|\.json)",
    rf"(?:^|[^A-Za-z])(?i:node|host|(?:node|host)[_-]?name){_IS}({_NAME})",
    rf"(?:^|[^A-Za-z])(?:[Nn]odes?|[Hh]ost|[Mm]ember) {_QUOTE}({_NAME}){_QUOTE}",
    rf"(?:^|[^A-Za-z])(?:[Nn]ode|[Hh]ost|[Mm]ember):? ({_NUMBERED})",
    rf"Kind:{_QUOTE}Node{_QUOTE}, Namespace:{_QUOTE}{_QUOTE}, Name:{_QUOTE}({_NAME})",
    rf"^[A-Z][a-z]{{2}} [ 0-9][0-9] [0-9:.]{{8,}} ({_NAME}) [^\s:]+:",  # A journal's prefix.
    rf"^\[?[a-z][a-z0-9_-]*@({_NAME})(?: [^\s\]]+\]|:[~/]\S*)[#$]",  # A prompt.
    rf"sosreport-({_NAME}?)(?:-[0-9]{{5,}})?-[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}",
)

BY_KIND = {
    "id": (
        r"([0-9A-Fa-f]{8}(?:[-_][0-9A-Fa-f]{4}){3}[-_][0-9A-Fa-f]{12})",
        rf"(?i:(?:machine|boot|system)[ _-]?(?:uu)?id)(?:{_IS}|: *)([0-9A-Fa-f]{{32}})",
    ),
    "arn": (r"(arn:aws[a-z-]*:[a-z0-9-]+:[A-Za-z0-9:/_+=.@-]*[A-Za-z0-9])",),
    "account": (
        r"arn:aws[a-z-]*:[a-z0-9-]+:[a-z0-9-]*:([0-9]{12})",
        rf"(?i:account|project)[ _-]?(?i:id|number)?(?:{_IS}|:? |:)([0-9]{{9,}})",
    ),
    "instance": (rf"{_START}(i-[0-9a-f]{{8}}(?:[0-9a-f]{{9}})?){_END}",),
    "volume": (rf"{_START}((?:vol|snap|fs)-[0-9a-f]{{8}}(?:[0-9a-f]{{9}})?){_END}",),
    "group": (rf"(?i:resourcegroups/|resource[ _-]?group(?:{_IS}| {_QUOTE}|\())({_NAME})",),
    "project": (
        rf"(?:projects/|gce://)({_NAME})/",
        rf"\.c\.({_LABEL})\.internal",
        rf"(?i:project[_-]?id){_IS}({_NAME})",
        rf"@({_LABEL})\.iam\.gserviceaccount\.com",
    ),
    "cluster": (
        rf"kubernetes\.io[/-]cluster[/-]({_NAME})",
        rf"(?i:infra(?:structure)?[_-]?(?:id|name)|cluster[_-]?name){_IS}({_NAME})",
    ),
    "machine": (
        rf"(?:machines/|machine(?:\.machine\.openshift\.io)?/)({_NUMBERED})",
        rf"(?:^|[^A-Za-z])[Mm]achine(?:{_IS}|(?:\.machine\.openshift\.io)? {_QUOTE})"
        rf"(?:{_LABEL}/)?({_NAME})",
        rf"\] ({_NUMBERED}): (?:reconciling|[a-z]+ing machine|actuator|[Cc]hecking if|[Ii]nstance)",
    ),
    "resource": (
        rf"{_START}((?:ami|eni|eipalloc|igw|nat|rtb|sg|subnet|vpc|vpce)-[0-9a-f]{{8,17}}){_END}",
        rf"(?i:providers/microsoft\.[a-z]+/[a-z]+/)({_NAME})",
        rf"(?:zones|regions)/[a-z0-9-]+/(?:instance[A-Za-z]*|disks|subnetworks)/({_NAME})",
        rf"(?:s3|gs)://({_NAME})",
        r"(ocid1\.[a-z0-9._-]*[a-z0-9])",
        r"(crn:v1:[A-Za-z0-9:/_.-]*[A-Za-z0-9])",
    ),
}

_LOGIN = r"[A-Za-z][A-Za-z0-9._-]*[A-Za-z0-9]"
_USER_KEY = r"(?:^|[^A-Za-z])(?i:r?user(?:[_-]?name)?|logname|acct|login|requester|sAMAccountName)"
USERS = (
    rf"(?:^|[\s\x22'=:])(?:(?:/var)?/home|/Users|[A-Z]:\\+Users)[/\\]+({_NAME})",
    # In quotes, a name may have spaces, and the prefix of its identity provider.
    rf"""{_USER_KEY}(?:\.openshift\.io)?(?:{_QUOTE})?(?:: ?|=| ){_QUOTE}"""
    r"""([A-Za-z](?:\\+[A-Za-z]|[^"'\\\n]){1,80}?)\\*["']""",
    rf"{_USER_KEY}(?:=|: *)({_LOGIN})(?:$|[,;&)\]}}]| +[A-Za-z]+[=:]| ;)",
    rf"{_USER_KEY}=({_LOGIN})\s",
    rf"(?:--user(?:name)?[= ]|--as[= ]|(?:login|curl) (?:\S+ )*?-u[= ]?|-creds[= ])"
    rf"({_LOGIN})(?:$|\s|:\*)",
    rf"(?:(?:for|of|[Ii]nvalid|authenticating|from) user|(?:publickey|password) for) ({_LOGIN})"
    r"(?:\.?$|\(| by | from | [0-9])",
    rf"by ({_LOGIN})\(uid=",  # PAM
    rf"(?:^| )({_LOGIN}) : (?:TTY|PWD)=",  # sudo
    rf"(?:^\[?|\) |://|(?:ssh|scp) (?:\S+ )*?)({_LOGIN})(?::\*\*\*)?@"
    r"[A-Za-z0-9][A-Za-z0-9.-]*(?:$|[ :/])",
    rf"/(?:user\.openshift\.io/v1|oapi/v1)/users/({_LOGIN})",
    rf"\(uid=({_LOGIN})\)",  # An LDAP filter
)
BUILT_IN_USER = re.compile(
    r"""
    (?:system|kube):.*|(?:etcd|kube|openshift|cluster|system|kubernetes)-.*|kubeadm(?:in)?|minikube
    |anonymous|nobody|guest|git|docker|ubuntu|centos|(?:ec2|cloud)-user|azureuser|administrator
    |postgres|mysql|redis|nginx|haproxy|prometheus|grafana|openvswitch|chrony|sshd|dbus|daemon
    |operator|controller|scheduler|pod|service|deploy|backup|failed|required|invalid|empty
    """,
    re.VERBOSE | re.IGNORECASE,
)
"""Accounts that every cluster or image has, and words that follow `user:` in an error."""

_ATTRIBUTE = r"(?i:cn|uid|ou|dc|o|l|st|c)="
DISTINGUISHED_NAME = (
    rf"""{_START}((?:{_ATTRIBUTE}(?:\\+,|[^,="\\\n]){{1,64}}, ?)+{_ATTRIBUTE}[\w-]*[A-Za-z0-9])"""
)
CLUSTERS_OWN_SUBJECT = re.compile(r"=system:|OU=openshift$")
"""The subject of a cluster's certificate is written like an LDAP name."""

GENERATED_SUFFIX = re.compile(rf"(?<=vmss)[a-z0-9]{{6}}$|(?<=-){RANDOM_CHARACTER}{{5}}$")


def whole_name(pattern: str) -> str:
    """Return a pattern that finds this one as a whole word, ignoring case."""
    return rf"{_START}((?i-u:{pattern}))(?:{_END}|_)"


_TOP_LEVEL = (
    "com|net|org|edu|gov|mil|int|biz|io|co|ai|dev|app|cloud|tech|systems|xyz|online|bank"
    "|internal|local|localdomain|lan|corp|home|intra|intranet|private|priv|lab|example|invalid"
    "|test|testing|ae|ar|at|au|be|br|ca|ch|cl|cn|cz|de|dk|es|eu|fi|fr|gr|hk|hu|ie|il|in|it|jp|kr"
    "|mx|my|nl|no|nz|pl|pt|ro|ru|sa|se|sg|sk|th|tr|tw|ua|uk|us|vn|za"
)
FILE_ENDING = "go|s|c|py|sh|log|txt|out|ya?ml|json|conf|crt|key|pem|sock|tar|tgz|gz|xz|zip"
DOMAIN = re.compile(
    rf"(?!\d+\.\d+\.\d+-)(.+[^.]\.(?:{_TOP_LEVEL}|{_TOP_LEVEL.upper()}))(?:$|-\d|\.(?:{FILE_ENDING})\b|\.[0-9a-f]{{16}}$)"
)
"""The domain that a dotted word begins with, if it is not a Go symbol or a field's path."""

CLUSTER_DOMAIN = re.compile(r"(?:(?:api|api-int|www|etcd-\d+|(?:[\w-]+\.)?apps)\.)?(.+\..+)")
"""A domain without a prefix that every cluster has, such as `api.`, which stays readable."""

PUBLIC = re.compile(
    r"""
    (?:.*\.)?(?:k8s\.io|x-k8s\.io|kubernetes\.io|openshift\.io|coreos\.com|etcd\.io|metal3\.io
        |cncf\.io|ovn\.org|cattle\.io|golang\.org|go\.dev|uber\.org|gopkg\.in|opentelemetry\.io
        |github\.com|docker\.io|quay\.io|ghcr\.io|svc|cluster\.local|csi\.[a-z.]+)
    |(?:access|bugzilla|issues|docs|console|cloud|registry|registry\.access)\.redhat\.com
    |registry\.redhat\.io|(?:api|docs|mirror|infogw\.api)\.openshift\.com|(?:k8s\.)?gcr\.io
    |management\.azure\.com|login\.microsoftonline\.com|metadata\.google\.internal
    |(?:compute|storage|oauth2|www|iam|dns)\.googleapis\.com
    |(?:ec2|sts|iam|s3|route53|elasticloadbalancing)(?:\.[a-z0-9-]+)?\.amazonaws\.com
    |(?:must-gather|inspect)\.local|localhost\.localdomain
    """,
    re.VERBOSE,
)
"""API groups, module hosts and service endpoints that are the same for everyone."""

POD = re.compile(rf".*-{RANDOM_CHARACTER}{{8,10}}-{RANDOM_CHARACTER}{{5}}")
"""A Deployment's pod. Its programs give its name as their host name."""

CUT_WORD = re.compile(r"(?<![\w.:@%-])(?=[a-z]*[\d:@%-]|\w+\.\w)[\w.:@%-]+(?=\.\.\.$)")
"""What may be the start of a name, at the end of a sentence that a rule shortened."""

SHARED_ADDRESSES = ("169.254.169.254", "168.63.129.16")  # The clouds' own services.

COMMON_WORD = re.compile(
    r"""
    localhost|default|unknown|none|null|nil|true|false|name|status|api|apiserver|kube-apiserver
    |etcd|kube|k8s|kubelet|kubernetes|openshift|cluster|node|nodes|host|machine|member|leader|master|worker
    |infra|(?:etcd-)?bootstrap|control-plane|controlplane|server|client|proxy|metrics|root|core|admin|user
    |local|system|test|prod|dev|demo|lab|app|the|not|ready|notready|error|[a-z]|[0-9.]+|[0-9a-f]{15,16}
    """,
    re.VERBOSE | re.IGNORECASE,
)
"""Words that identify nobody. An alias for one would make many sentences unreadable."""
