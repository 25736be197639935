"""A real Kubernetes control plane on loopback, and Helm pointed at it."""

import json
import secrets
import ssl
from contextlib import ExitStack, contextmanager

import httpx

from tests.deployment.daemons import daemon, free_port
from tests.support import ROOT, run, succeed, tool

CHART = ROOT / "helm/oodgate"
_CONTROLLERS = "deployment,replicaset,serviceaccount,garbagecollector,persistentvolume-binder"


class Cluster:
    def __init__(self, api, kubeconfig):
        self.api, self._kubeconfig = api, kubeconfig

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def create(self, path, name, labels=None, **fields):
        body = {"metadata": {"name": name, "labels": labels}, **fields}
        answer = self.api.post(path, json=body)
        assert answer.is_success, answer.text

    def helm(self, namespace, *arguments):
        flags = ("--kubeconfig", self._kubeconfig, "--namespace", namespace)
        return run(*arguments, *flags, command=[tool("helm")])


@contextmanager
def control_plane(folder):
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex(16)
    url, certificate, kubeconfig = f"https://127.0.0.1:{port}", folder / "tls.crt", folder / "kube"
    succeed(
        *("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "tls.key", "-out", certificate),
        command=[tool("openssl")],
        cwd=folder,
    )
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    server = {"server": url, "certificate-authority": str(certificate)}
    config = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
    }
    kubeconfig.write_text(json.dumps(config))
    kubeconfig.chmod(0o600)
    api = httpx.Client(
        base_url=url,
        headers={"Authorization": f"Bearer {token}"},
        verify=ssl.create_default_context(cafile=certificate),
        trust_env=False,
        timeout=60,
    )
    alone = {"kubeconfig": kubeconfig, "secure_port": 0, "leader_elect": "false"}
    parts = (
        daemon(
            "etcd",
            folder,
            listen_client_urls=store,
            advertise_client_urls=store,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        ),
        daemon(
            "kube-apiserver",
            folder,
            ready=lambda: api.get("/readyz"),
            etcd_servers=store,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port,
            tls_cert_file=certificate,
            tls_private_key_file="tls.key",
            token_auth_file="tokens",
            authorization_mode="RBAC",
            service_account_issuer=url,
            service_account_key_file="tls.key",
            service_account_signing_key_file="tls.key",
            service_cluster_ip_range="10.0.0.0/24",
            endpoint_reconciler_type="none",
            disable_admission_plugins="TaintNodesByCondition",
        ),
        daemon("kube-scheduler", folder, **alone),
        daemon(
            "kube-controller-manager",
            folder,
            controllers=_CONTROLLERS,
            pvclaimbinder_sync_period="1s",
            flex_volume_plugin_dir=folder / "plugins",
            **alone,
        ),
    )
    with api, ExitStack() as stack:
        for part in parts:
            stack.enter_context(part)
        yield Cluster(api, kubeconfig)
