# GRPO with verl, which divides the GPUs of a Ray cluster by itself.
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: verl-grpo
framework: ray
image: registry.example.com/verl:1
ray: {version: 2.52.0}
command: >-
  python3 -m verl.trainer.main_ppo algorithm.adv_estimator=grpo trainer.logger=console
  trainer.nnodes=2 trainer.n_gpus_per_node=8 trainer.save_freq=20 trainer.default_local_dir=/checkpoints/{{job.name}}
  data.train_files=/data/train.parquet data.val_files=/data/test.parquet
  actor_rollout_ref.model.path=Qwen/Qwen3-8B actor_rollout_ref.rollout.name=vllm
  actor_rollout_ref.actor.use_dynamic_bsz=true actor_rollout_ref.rollout.n=8
nodes: 2
gpus: 8  # with no cpu, Ray gets enough CPUs for each GPU
retries: 2
deadline: 24h
mounts:
  /data: {storage: default, subPath: gsm8k, readOnly: true}
  /checkpoints: {storage: default, subPath: checkpoints}
