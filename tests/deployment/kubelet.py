"""Stands in for the kubelet, which needs a container engine.

It runs a scheduled pod's commands as local processes, with the pod's own arguments, variables and
volumes, but on loopback and on the CPU.
"""

import base64
import os
import re
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tests.support import OODGATE, run, started, succeed


class Kubelet:
    def __init__(self, cluster):
        self._cluster = cluster
        self._pods = {}
        self.servers = {}
        """By namespace."""
        self.test_output = ""

    @contextmanager
    def running(self):
        stop = threading.Event()

        def loop():
            try:
                while not stop.wait(0.2):
                    for pod in self._cluster.get("/api/v1/pods")["items"]:
                        self._tend(pod)
            finally:
                for stack in self._pods.values():
                    stack.close()

        with ThreadPoolExecutor(1) as pool:
            looping = pool.submit(loop)
            try:
                yield self
            finally:
                stop.set()
            looping.result()

    def _tend(self, pod):
        about = pod["metadata"]
        path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**about)
        if "deletionTimestamp" in about:
            self._pods.pop(about["uid"], ExitStack()).close()
            self._cluster.api.delete(path, params={"gracePeriodSeconds": 0})
        elif "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
            stack = self._pods[about["uid"]] = ExitStack()
            status = self._start(about["namespace"], pod["spec"], stack)
            merge = {"Content-Type": "application/merge-patch+json"}
            self._cluster.api.patch(f"{path}/status", json={"status": status}, headers=merge)

    def _start(self, namespace, spec, stack):
        volumes = {v["name"]: self._folder(namespace, v, stack) for v in spec.get("volumes", [])}
        for container in spec.get("initContainers", []):
            arguments, options = self._command(namespace, container, volumes)
            succeed(*arguments, **options)
        (container,) = spec["containers"]
        arguments, options = self._command(namespace, container, volumes)
        if spec["restartPolicy"] == "Never":
            url = str(self.servers[namespace].client.base_url)
            done = run(*(re.sub(r"^http://.*", url, word) for word in arguments), **options)
            self.test_output = done.stdout + done.stderr
            return {"phase": "Failed" if done.returncode else "Succeeded"}
        local = ("--host=127.0.0.1", "--device=cpu", "--drain-seconds=0")
        try:
            server = stack.enter_context(started(*arguments, *local, **options))
        except AssertionError:  # it refused to start
            return {"phase": "Running"}
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            server.client.get(container[probe]["httpGet"]["path"]).raise_for_status()
        self.servers[namespace] = server
        return {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}

    def _folder(self, namespace, volume, stack):
        if "emptyDir" in volume:
            return stack.enter_context(tempfile.TemporaryDirectory())
        name = volume["persistentVolumeClaim"]["claimName"]
        claim = self._cluster.get(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}")
        bound = self._cluster.get(f"/api/v1/persistentvolumes/{claim['spec']['volumeName']}")
        return bound["spec"]["hostPath"]["path"]

    def _command(self, namespace, container, volumes):
        words = [*container.get("command", OODGATE), *container.get("args", [])]
        for mount in container.get("volumeMounts", []):
            if mount["name"] != "tmp":
                inside = rf"(^|=){mount['mountPath']}\b"
                words = [re.sub(inside, rf"\1{volumes[mount['name']]}", word) for word in words]
        own = {entry["name"]: self._value(namespace, entry) for entry in container.get("env", [])}
        return words[1:], {"command": words[:1], "env": os.environ | own}

    def _value(self, namespace, entry):
        if "value" in entry:
            return entry["value"]
        reference = entry["valueFrom"]["secretKeyRef"]
        secret = self._cluster.get(f"/api/v1/namespaces/{namespace}/secrets/{reference['name']}")
        return base64.b64decode(secret["data"][reference["key"]]).decode()
