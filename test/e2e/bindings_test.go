//go:build e2e

package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"kubemoor/test/apiserver"
)

const (
	bindingsAccount = "system:serviceaccount:default:kubemoor-bindings"
	bindingsSecret  = "kubemoor-machine-controller-credentials"
	bindingsCA      = "kubemoor-machine-controller-ca"
	// stockDeployment is what an upgrade leaves: the installer's settings alone.
	stockDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: kube-system}, spec: {
  selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {
    volumes: [{name: cert, secret: {secretName: cert}}],
    containers: [
      {name: proxy, image: proxy},
      {name: %[1]s, image: %[2]q, env: [{name: NO_PROXY, value: local}%[3]s], volumeMounts: [{name: cert, mountPath: /cert}]}]}}}}`
)

type bindingsCluster struct {
	*apiserver.Server
	t   *testing.T
	dir string
}

func (c bindingsCluster) must(err error) {
	c.t.Helper()
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
		c.t.Fatalf("%v\nthe keeper's log:\n%s", err, log)
	}
}

func (c bindingsCluster) output(command ...string) string {
	c.t.Helper()
	out, err := exec.Command(command[0], command[1:]...).Output()
	if failure, failed := errors.AsType[*exec.ExitError](err); failed {
		err = fmt.Errorf("%q: %s", command, failure.Stderr)
	}
	c.must(err)
	return string(out)
}

func (c bindingsCluster) write(name, content string) string {
	path := filepath.Join(c.dir, name)
	c.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (c bindingsCluster) await(check func() error) {
	c.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); check() != nil && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	c.must(check())
}

func (c bindingsCluster) logged(text string, times int) func() error {
	return func() error {
		log, err := os.ReadFile(filepath.Join(c.dir, "log"))
		if got := strings.Count(string(log), text); got < times {
			return fmt.Errorf("%q is logged %d times, want %d", text, got, times)
		}
		return err
	}
}

// install creates a Deployment, or replaces all of it.
func (c bindingsCluster) install(method, name, image, moreEnv string) {
	c.t.Helper()
	path := "/apis/apps/v1/namespaces/kube-system/deployments"
	if method == "PUT" {
		path += "/" + name
	}
	_, err := c.Do(method, path, fmt.Sprintf(stockDeployment, name, image, moreEnv))
	c.must(err)
}

// bound checks that a Deployment has the bindings, and all that the installer gave it.
func (c bindingsCluster) bound(name, image string) func() error {
	return func() error {
		var d appsv1.Deployment
		text, err := c.Do("GET", "/apis/apps/v1/namespaces/kube-system/deployments/"+name, "")
		if err = errors.Join(err, yaml.Unmarshal(text, &d)); err != nil {
			return err
		}
		pod := d.Spec.Template.Spec
		main := pod.Containers[slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == name })]
		got := []string{main.Image}
		for _, env := range main.Env {
			if env.ValueFrom != nil {
				env.Value += env.ValueFrom.SecretKeyRef.Name + "/" + env.ValueFrom.SecretKeyRef.Key
			}
			got = append(got, env.Name+"="+env.Value)
		}
		for _, mount := range main.VolumeMounts {
			got = append(got, mount.Name+" at "+mount.MountPath)
		}
		for _, volume := range pod.Volumes {
			if volume.ConfigMap != nil {
				got = append(got, volume.Name+" from "+volume.ConfigMap.Name)
			}
		}
		for _, want := range []string{
			image, "NO_PROXY=local", "cert at /cert", "OS_PASSWORD=" + bindingsSecret + "/OS_PASSWORD", "OS_USER_NAME=" + bindingsSecret + "/OS_USER_NAME",
			"SSL_CERT_FILE=/etc/kubemoor/ca/ca-certificates.crt", "kubemoor-ca at /etc/kubemoor/ca", "kubemoor-ca from " + bindingsCA,
		} {
			if !slices.Contains(got, want) {
				return fmt.Errorf("%s lacks %s: %q", name, want, got)
			}
		}
		if slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Name != name && len(c.Env) > 0 }) {
			return fmt.Errorf("the sidecar of %s got variables", name)
		}
		return nil
	}
}

func (c bindingsCluster) patches() int {
	return len(slices.DeleteFunc(c.Requests(bindingsAccount), func(r apiserver.Request) bool { return r.Verb == "watch" }))
}

// applyRendered applies `render machine-controller` as its header says to.
func (c bindingsCluster) applyRendered() {
	public, private, err := ed25519.GenerateKey(nil)
	c.must(err)
	ca := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, ca, ca, public, private)
	c.must(err)
	intent := c.write("intent.yaml", fmt.Sprintf("apiVersion: kubemoor.io/v1\nkind: NodeCloudConfig\nprovider: openstack\ncloudConfig: {fromOpenStackVariables: %q}\ncaBundle: {fromFile: %q}\n",
		c.write("openrc", "OS_AUTH_URL=https://keystone.example.test/v3\nOS_USERNAME=demo\nOS_PASSWORD='a: #b'\nOS_DOMAIN_NAME=Default\nOS_PROJECT_ID=p\n"),
		c.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))))
	rendered := c.write("rendered.yaml", c.output("../../bin/kubemoor", "render", "machine-controller", "--config", intent))
	c.Kubectl("apply", "--server-side", "--field-manager=kubemoor-bindings", "--force-conflicts", "-f", rendered)
}

// startKeeper installs the chart's objects, and runs its container's command as its account.
func (c bindingsCluster) startKeeper() *exec.Cmd {
	prefix := filepath.Join(c.dir, "helm")
	c.output("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", "kubernetes-helm==3.14.4")
	manifests := c.output(prefix+"/bin/helm", "template", "kubemoor", "../../charts/kubemoor", "--namespace=default", "--kube-version="+apiserver.Version,
		"--show-only=templates/machine-controller.yaml", "--set=provider=openstack,machineController.enabled=true,machineController.caConfigMap="+bindingsCA)
	c.Apply(manifests)
	var d appsv1.Deployment
	c.must(yaml.Unmarshal([]byte(c.Kubectl("get", "deployment", "kubemoor-bindings", "-o", "json")), &d))
	pod := d.Spec.Template.Spec
	keeper := exec.CommandContext(c.t.Context(), "../../bin/kubemoor",
		append(pod.Containers[0].Args, "--kubeconfig", c.ServiceAccountKubeconfig("default", pod.ServiceAccountName))...)
	log, err := os.Create(filepath.Join(c.dir, "log"))
	c.must(err)
	defer log.Close()
	keeper.Stderr = log
	c.must(keeper.Start())
	return keeper
}

func TestBindingsComeBackWithTheChartsRights(t *testing.T) {
	t.Parallel()
	const controller, webhook = "machine-controller", "machine-controller-webhook"
	c := bindingsCluster{apiserver.New(t), t, t.TempDir()}
	for _, name := range []string{controller, webhook, "coredns"} {
		c.install("POST", name, "v1", "")
	}
	c.applyRendered()
	c.must(errors.Join(c.bound(controller, "v1")(), c.bound(webhook, "v1")()))
	if got := c.Kubectl("-n", "kube-system", "get", "secret", bindingsSecret, "-o", "go-template={{.data.OS_PASSWORD | base64decode}}"); got != "a: #b" {
		t.Errorf("the Secret holds the password %q", got)
	}

	t.Log("a Secret rendered with blanks cannot replace it")
	blank := c.write("blank.yaml", c.output("../../bin/kubemoor", "render", "machine-controller", "--ca-configmap", bindingsCA,
		"--config", c.write("bare.yaml", "apiVersion: kubemoor.io/v1\nkind: NodeCloudConfig\nprovider: openstack\n")))
	if out, err := c.Command("apply", "--server-side", "--field-manager=kubemoor-bindings", "-f", blank).CombinedOutput(); err == nil || !strings.Contains(string(out), "base64") {
		t.Errorf("applying it gives %v: %s", err, out)
	}

	keeper := c.startKeeper()
	c.await(c.logged("the bindings are in place", 2))
	if got := c.patches(); got != 0 {
		t.Errorf("%d writes to Deployments that were right", got)
	}

	t.Log("an upgrade overwrites both, one with a literal value")
	c.install("PUT", controller, "v2", "")
	c.install("PUT", webhook, "v2", ", {name: OS_PASSWORD, value: stale}")
	c.await(c.bound(controller, "v2"))
	c.await(c.bound(webhook, "v2"))
	c.await(c.logged("the bindings are in place", 4))
	if got := c.patches(); got != 2 {
		t.Errorf("%d writes for two overwritten Deployments", got)
	}

	t.Log("one is deleted and made again")
	c.Kubectl("-n", "kube-system", "delete", "deployment", webhook)
	c.install("POST", webhook, "v3", "")
	c.await(c.bound(webhook, "v3"))

	t.Log("the account can do nothing else")
	for _, right := range []string{"patch deployments/coredns", "watch deployments", "delete deployments/" + controller, "get secrets/" + bindingsSecret} {
		args := append([]string{"-n", "kube-system", "--as", bindingsAccount, "auth", "can-i"}, strings.Fields(right)...)
		if out, _ := c.Command(args...).Output(); !strings.HasPrefix(string(out), "no") {
			t.Errorf("can it %s? %q", right, out)
		}
	}

	t.Log("the API server goes away and comes back")
	c.Restart()
	c.install("PUT", controller, "v4", "")
	c.await(c.bound(controller, "v4"))

	c.must(keeper.Process.Signal(syscall.SIGTERM))
	c.must(keeper.Wait())
}
