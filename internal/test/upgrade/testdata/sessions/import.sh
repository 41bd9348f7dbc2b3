echo '{"id": 1, "text": "An invoice", "conversation": "c1", "speaker": "ada"}' | gzip >chat.jsonl.gz
printf 'number,subject,body,opened\n7,Refund,Charged twice,2024-03-01\n' >tickets.csv
producer() { echo '{"id": 1, "text": "A note", "agent": "agent-7", "conversation": "c1"}'; }
SEALDEX_KEK=$(sealdex keys generate)
sealdex init --instance acme
block import.1
block import.2
