# A worker as a Kubernetes Job. It passes Kubernetes' schema, and has not run on a cluster.
# The image is the `worker` target of docker/Dockerfile, on your own base, with the config's folder copied to /project.
# A pod starts with an empty home, so it clones the repositories, and its first build is a full one.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: lastgood-worker-
spec:
  # The service launches another if it still needs one.
  backoffLimit: 0
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 3630
      securityContext:
        # The image's user is not root, and needs the group that owns the card. On a node: getent group render
        supplementalGroups: [109]
      containers:
        - name: worker
          image: registry.example.com/lastgood-worker:1
          command: [lastgood, worker, --url, "https://lastgood.example.com", --builds, --device, "xpu:0", --machine, pvc-pods, --until-idle, "300", --grace, 1h]
          env:
            - name: LASTGOOD_TOKEN
              valueFrom:
                secretKeyRef: { name: lastgood, key: work-token }
          resources:
            # For a card on the xe driver, such as bmg, write gpu.intel.com/xe.
            limits: { gpu.intel.com/i915: 1 }
          volumeMounts:
            - { name: shm, mountPath: /dev/shm }
      volumes:
        - name: shm
          emptyDir: { medium: Memory }
