#!/usr/bin/env escript
%%! +S 1 +P 4000000
%% The workloads on Erlang's BEAM, on one core. Prints the result, and the best seconds of three runs.
-module(on_beam).
-export([main/1]).
-mode(compile).

main([Name, Size]) ->
    Runs = [timer:tc(fun() -> work(list_to_atom(Name), list_to_integer(Size)) end) || _ <- [1, 2, 3]],
    {Micros, Result} = lists:min(Runs),
    io:format("~b ~f~n", [Result, Micros / 1.0e6]).

work(fib, N) -> fib(N);
work(skynet, Size) -> skynet(Size, 0);
work(ping_pong, Trips) -> ring(Trips, 2) div 2;
work(ring, Laps) -> ring(Laps, 503);
work(buffer, Items) ->
    Consumer = self(),
    Producer = spawn(fun() -> produce(Consumer, 0, Items) end),
    [Producer ! credit || _ <- lists:seq(1, 16)],
    consume(Producer, Items, 0).

future(Work) ->
    Parent = self(),
    spawn(fun() -> Parent ! {self(), Work()} end).

touch(Child) -> receive {Child, Value} -> Value end.

fib(N) when N < 2 -> N;
fib(N) ->
    First = future(fun() -> fib(N - 1) end),
    Second = fib(N - 2),
    touch(First) + Second.

skynet(1, First) -> First;
skynet(Size, First) ->
    Part = Size div 10,
    Children = [future(fun() -> skynet(Part, First + I * Part) end) || I <- lists:seq(0, 9)],
    lists:sum([touch(Child) || Child <- Children]).

ring(Laps, Length) ->
    Link = fun(_, Next) -> spawn(fun() -> relay(Next, Laps) end) end,
    lap(lists:foldl(Link, self(), lists:seq(2, Length)), Laps, 0).

relay(_, 0) -> ok;
relay(Next, Count) -> receive Value -> Next ! Value + 1, relay(Next, Count - 1) end.

lap(_, 0, Value) -> Value;
lap(First, Laps, Value) -> First ! Value + 1, receive Back -> lap(First, Laps - 1, Back) end.

produce(_, Items, Items) -> ok;
produce(Consumer, Item, Items) -> receive credit -> Consumer ! Item, produce(Consumer, Item + 1, Items) end.

consume(_, 0, Total) -> Total;
consume(Producer, Left, Total) -> receive Item -> Producer ! credit, consume(Producer, Left - 1, Total + Item) end.
