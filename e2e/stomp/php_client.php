<?php
// Reads ten waiting messages with PHP's stomp extension, acknowledges the first three, and prints all that it read.
[, $port, $queue] = $argv;
$stomp = new Stomp("tcp://127.0.0.1:$port");
$stomp->setReadTimeout(20);
$stomp->subscribe($queue, ["activemq.prefetchSize" => 10]);
$bodies = [];
do {
    $frame = $stomp->readFrame();
    $bodies[] = $frame->command == "MESSAGE" ? $frame->body : $frame->command;
    if (count($bodies) == 3) $third = $frame;
} while ($frame->body != "9");
if (isset($third)) $stomp->ack($third, ["receipt" => "acknowledged"]);
echo json_encode($bodies);
