#!/bin/bash
echo $(($(paste -sd+ numbers.txt))) >sum.txt
