# With no overwrite_output_dir, a restarted job resumes from the last checkpoint in output_dir.
stage: sft
do_train: true
model_name_or_path: Qwen/Qwen3-4B-Instruct-2507
template: qwen3_nothink
finetuning_type: lora
dataset_dir: /app/data  # the demonstration sets in the image
dataset: alpaca_en_demo
per_device_train_batch_size: 2
learning_rate: 2.0e-4
num_train_epochs: 2
bf16: true
save_steps: 25
save_total_limit: 2
report_to: none
