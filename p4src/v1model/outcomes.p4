// One counter for each thing that can happen to a packet.

@name(".outcomes") counter(OUTCOMES, CounterType.packets_and_bytes) outcomes;
