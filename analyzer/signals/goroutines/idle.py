"""Recognise stacks that normally wait for a long time: the runtime, informers, idle connections."""

import re

from analyzer.signals.goroutines.activity import PASSIVE, activity
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.traces import Trace

# Matched against the innermost call outside the standard library.
_IDLE_LIBRARY = re.compile(
    r"k8s\.io/client-go/(?:tools/(?:cache|record|watch|events)|util/workqueue|informers|transport)\b"
    r"|k8s\.io/apimachinery/pkg/(?:watch|util/framer)\."
    r"|k8s\.io/apimachinery/pkg/util/wait\.(?:\w*Until|poller|[cC]ontextForChannel|waitFor|WaitFor)"
    r"|k8s\.io/apiserver/pkg/(?:storage/cacher|storage/etcd3\.\(\*watchChan|util/flowcontrol/metrics)"
    r"|k8s\.io/apiserver/pkg/endpoints/handlers\.\(\*WatchServer"
    r"|k8s\.io/klog|github\.com/golang/glog|go\.opencensus\.io/stats"
    r"|go\.etcd\.io/etcd/client(?:/)?v3\.\(\*watch"
    r"|golang\.org/x/net/http2\.(?:read|\(\*(?:pipe|serverConn|Framer|clientStream\)\.writeRequest))"
    r"|golang\.org/x/net/http2\.awaitRequestCancel"
    r"|google\.golang\.org/grpc(?:/internal)?/(?:grpcsync|transport\.\(\*(?:controlBuffer|bufReader))"
    r"|google\.golang\.org/grpc.*(?:keepalive|\)\.watcher|resetTransport|newClientStream\w*\.func)"
)
_WATCHES = re.compile(r"k8s\.io/apimachinery/pkg/watch\.|.*\.\(\*watchGr[pP][cC]Stream\)")
_WRITES_DUMP = re.compile(
    r"runtime/pprof\.write|runtime\.Stack$|testing\.\(\*M\)\.startAlarm|.*\.[dD]umpStacks$"
)


def writes_dump(trace: Trace) -> bool:
    """Return True for the goroutine that took the dump, or that ended a test at its timeout."""
    return any(_WRITES_DUMP.match(call.function) for call in trace.calls)


def is_empty_select(goroutine: Goroutine) -> bool:
    """Return True if it is in `select {}`, which blocks for ever on purpose."""
    in_block = any(call.function == "runtime.block" for call in goroutine.trace.calls[:2])
    return in_block or goroutine.state == "select (no cases)"


def is_idle(goroutine: Goroutine) -> bool:
    """Return True if it waits where the runtime or a common library waits when it has no work."""
    trace, doing = goroutine.trace, activity(goroutine)
    if not trace.user_calls:
        return doing != "lock" and not (doing == "running" and trace.visible_calls)
    if doing not in PASSIVE and doing != "network read":
        return False
    if _IDLE_LIBRARY.match(trace.user_calls[0].function):
        return True
    return doing == "network read" and any(
        _WATCHES.match(each.function) for each in trace.user_calls
    )
